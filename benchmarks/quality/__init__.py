"""How good the answers are, in a given time or with given samples."""
