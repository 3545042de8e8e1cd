"""Apportion's client: build or read instances, and solve them on a server."""

from apportion.client import Client, ServerError
from apportion.files import read_instance, read_request
from apportion.instances import Instance, LatLng, Matrix, Orienteering, Points, Rounding, Tsp
from apportion.messages import (
    Allocation,
    Gain,
    InvalidRequestError,
    Method,
    Request,
    Response,
    Result,
    Route,
    Status,
)
from apportion.text import FileError

__all__ = [
    "Allocation",
    "Client",
    "FileError",
    "Gain",
    "Instance",
    "InvalidRequestError",
    "LatLng",
    "Matrix",
    "Method",
    "Orienteering",
    "Points",
    "Request",
    "Response",
    "Result",
    "Rounding",
    "Route",
    "ServerError",
    "Status",
    "Tsp",
    "read_instance",
    "read_request",
]
