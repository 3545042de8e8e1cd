"""Benchmarks. Run `python -m benchmarks --help` from the repository root, on an idle machine."""
