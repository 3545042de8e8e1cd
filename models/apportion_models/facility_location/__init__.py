"""Facility location without capacities: opening costs, a fixed number of sites, or both."""
