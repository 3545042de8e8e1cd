"""Apportion's client: build or read instances, and solve them on a server."""

from apportion.client import AsyncClient, Client
from apportion.connection import ServerError
from apportion.files import read_instance, read_request
from apportion.formats.limits import Limits
from apportion.formats.text import FileError
from apportion.instances import (
    Instance,
    Knapsack,
    Orienteering,
    PrizeCollecting,
    StochasticPrizeCollecting,
    Tsp,
    VehicleRouting,
)
from apportion.messages import (
    Allocation,
    Audit,
    Gain,
    InvalidRequestError,
    Method,
    Probe,
    Reason,
    Request,
    Response,
    Result,
    Route,
    Skipped,
    Status,
    StopReason,
)
from apportion.places import LatLng, Matrix, Points, Rounding

__all__ = [
    "Allocation",
    "AsyncClient",
    "Audit",
    "Client",
    "FileError",
    "Gain",
    "Instance",
    "InvalidRequestError",
    "Knapsack",
    "LatLng",
    "Limits",
    "Matrix",
    "Method",
    "Orienteering",
    "Points",
    "PrizeCollecting",
    "Probe",
    "Reason",
    "Request",
    "Response",
    "Result",
    "Rounding",
    "Route",
    "ServerError",
    "Skipped",
    "Status",
    "StochasticPrizeCollecting",
    "StopReason",
    "Tsp",
    "VehicleRouting",
    "read_instance",
    "read_request",
]
