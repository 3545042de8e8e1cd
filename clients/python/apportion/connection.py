"""What both clients need to reach a server: credentials, retries, sizes and errors."""

import ipaddress
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import grpc

from apportion import wire
from apportion.messages import InvalidRequestError, Request

# A call changes nothing on the server, so it is always safe to repeat.
_RETRY = {
    "maxAttempts": 5,
    "initialBackoff": "0.1s",
    "maxBackoff": "2s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE", "RESOURCE_EXHAUSTED"],
}
_SERVICE_CONFIG = json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY}]})
SOLVE, SOLVE_STREAM = "/apportion.v1.Solver/Solve", "/apportion.v1.Solver/SolveStream"


class ServerError(RuntimeError):
    """The server could not be reached, or did not answer the call."""

    def __init__(self, address: str, code: grpc.StatusCode, details: str | None) -> None:
        super().__init__(f"{address}: {code.name}: {details}")
        self.code = code


class ConnectionOptions(TypedDict, total=False):
    timeout: float | None
    """Each call's gRPC deadline, in seconds. The server answers with its best just before it."""
    retries: bool
    token: str | None
    tls: bool
    """With the system's authorities. Any of the three files implies it."""
    ca: str | Path | None
    cert: str | Path | None
    key: str | Path | None
    insecure: bool
    """Allows a token to go beyond this machine without TLS."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def check_token(token: str) -> None:
    if not (token and all("!" <= letter <= "~" for letter in token)):
        raise ValueError("the token must be printable ASCII, with no spaces, and not empty")


def _require_sendable(size: int) -> None:
    if size > wire.MAX_REQUEST_BYTES:
        sizes = f"{size / 2**20:.0f} MiB; the most is {wire.MAX_REQUEST_BYTES >> 20}"
        advice = "Send points in place of a matrix, or fewer instances"
        raise InvalidRequestError(f"the request is {sizes}. {advice}")


@dataclass(frozen=True)
class Connection:
    address: str
    timeout: float | None = None
    retries: bool = True
    token: str | None = field(default=None, repr=False)
    tls: bool = False
    ca: str | Path | None = None
    cert: str | Path | None = None
    key: str | Path | None = None
    insecure: bool = False

    def open(self, channels: Any) -> Any:
        """`channels` is `grpc` or `grpc.aio`."""
        options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.enable_retries", int(self.retries)),
            ("grpc.per_rpc_retry_buffer_size", 2 * wire.MAX_REQUEST_BYTES),
            ("grpc.service_config", _SERVICE_CONFIG),
        ]
        if is_local := is_loopback(self.address.rpartition(":")[0]):
            # gRPC would send even these calls, and their token, to the environment's proxy.
            options += [("grpc.enable_http_proxy", 0)]
        if self.token is not None:
            check_token(self.token)
        if bool(self.cert) != bool(self.key):
            raise ValueError("a client certificate and its key go together; give both")
        files = [
            Path(path).read_bytes() if path else None for path in (self.ca, self.key, self.cert)
        ]
        if self.tls or any((self.ca, self.cert)):
            return channels.secure_channel(
                self.address, grpc.ssl_channel_credentials(*files), options
            )
        if self.token and not (self.insecure or is_local):
            raise ValueError(
                f"the token would go to {self.address} in the clear; use TLS, or `insecure`"
            )
        return channels.insecure_channel(self.address, options)

    def call(self, method: Any, request: Request) -> Any:
        _require_sendable(wire.least_bytes(request))
        message = wire.encode_request(request).SerializeToString()
        _require_sendable(len(message))
        metadata = [("authorization", f"Bearer {self.token}")] if self.token else None
        return method(message, timeout=self.timeout, metadata=metadata)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise InvalidRequestError(error.details()) from None
            raise ServerError(self.address, error.code(), error.details()) from None
