"""Apportion's engine, as an embedded solver and as a gRPC server."""

from apportion_models.gpu.device import DeviceError
from apportion_server.solver import Solver
from apportion_server.tasks import ClusterError
from apportion_server.ticket import Ticket

__all__ = ["ClusterError", "DeviceError", "Solver", "Ticket"]
