"""Training of the ranking policy, for job shop and facility location."""
