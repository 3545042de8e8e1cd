"""The neural policy: its features, its decoder, and rollouts with and without a tilt."""
