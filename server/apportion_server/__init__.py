"""Apportion's engine, as an embedded solver and as a gRPC server."""

from apportion_models.device import DeviceError
from apportion_server.engine.context import RequestContext as Ticket  # As callers know it.
from apportion_server.executors.errors import ClusterError
from apportion_server.solver import Solver

__all__ = ["ClusterError", "DeviceError", "Solver", "Ticket"]
