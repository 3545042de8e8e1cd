"""What training takes, and what it gains."""
