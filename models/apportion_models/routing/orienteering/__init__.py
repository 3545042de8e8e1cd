"""The orienteering problem."""
