"""Trains policies, fits gain predictors and exports them as bundles."""
