"""The problems that can be solved, what the engine asks of them, and their trained models."""
