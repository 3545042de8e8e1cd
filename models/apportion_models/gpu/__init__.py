"""Sampling on a GPU. Only `device` may be imported where numba-cuda is not installed."""
