"""What samples have shown, and how much more of them would gain. It knows no problem."""
