"""Constraints that share a budget among instances. They see only numbers."""
