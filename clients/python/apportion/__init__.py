"""Apportion's client: build or read instances, and solve them on a server."""

from apportion.client import AsyncClient, Client
from apportion.connection import ServerError
from apportion.dispatch import Break, Dispatch, Order, Stop, Vehicle, Window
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
    Unassigned,
    Visit,
    VisitKind,
)
from apportion.places import LatLng, Matrix, Points, Rounding

__all__ = [
    "Allocation",
    "AsyncClient",
    "Audit",
    "Break",
    "Client",
    "Dispatch",
    "FileError",
    "Gain",
    "Instance",
    "InvalidRequestError",
    "Knapsack",
    "LatLng",
    "Limits",
    "Matrix",
    "Method",
    "Order",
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
    "Stop",
    "StopReason",
    "Tsp",
    "Unassigned",
    "Vehicle",
    "VehicleRouting",
    "Visit",
    "VisitKind",
    "Window",
    "read_instance",
    "read_request",
]
