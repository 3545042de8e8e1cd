"""The check of the GPU path on real hardware."""
