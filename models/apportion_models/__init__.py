"""Problem rules, kernels, the gain predictor, and the bundles that hold trained models."""
