"""The local searches that several routing problems share."""
