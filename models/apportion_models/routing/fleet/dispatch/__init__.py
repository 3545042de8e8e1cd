"""`Dispatch`: a real fleet's day."""
