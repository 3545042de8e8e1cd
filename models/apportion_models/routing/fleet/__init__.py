"""Vehicle routing with capacities and time windows."""
