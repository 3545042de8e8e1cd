"""Rollouts on a GPU. Nothing here may be imported where numba-cuda is not installed."""
