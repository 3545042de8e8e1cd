"""Apportion's engine, as an embedded solver and as a gRPC server."""

from apportion_models.gpu.device import DeviceError
from apportion_server.solver import Solver

__all__ = ["DeviceError", "Solver"]
