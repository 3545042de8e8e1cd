"""Apportion's engine, as an embedded solver and as a gRPC server."""

from apportion_server.solver import Solver

__all__ = ["Solver"]
