"""What sharing a budget gains."""
