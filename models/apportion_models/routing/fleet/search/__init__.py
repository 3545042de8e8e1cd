"""The one search for fleets."""
