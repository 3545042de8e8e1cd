"""Runs the server: the solver, health checks, reflection and metrics."""

import asyncio
import logging
import signal

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from apportion import wire
from apportion.v1 import solver_pb2, solver_pb2_grpc
from apportion_server.auditor import Auditor
from apportion_server.metrics import Metrics
from apportion_server.service import Service
from apportion_server.solver import Solver

SERVICE = solver_pb2.DESCRIPTOR.services_by_name["Solver"].full_name
_GRACE_SECONDS = 5

_log = logging.getLogger(__name__)


class ListenError(Exception):
    """A port cannot be opened."""


async def serve(
    solver: Solver, host: str, port: int, metrics_port: int, audit_share: float
) -> None:
    """Serve until SIGINT or SIGTERM. Port 0 takes a free port, which the log names."""
    metrics, checks = Metrics(solver.device), health.aio.HealthServicer()
    # By default, two servers would silently share a port.
    server = grpc.aio.server(options=[*wire.MESSAGE_LIMITS, ("grpc.so_reuseport", 0)])
    auditor = Auditor(solver, metrics, audit_share)
    solver_pb2_grpc.add_SolverServicer_to_server(Service(solver, metrics, auditor), server)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    name = f"[{host}]" if ":" in host else host
    try:
        port = server.add_insecure_port(f"{name}:{port}")
    except RuntimeError:
        raise ListenError(f"cannot listen on {name}:{port}; is the port in use?") from None
    try:
        http, _ = start_http_server(metrics_port, host, metrics.registry)
    except OSError as error:
        raise ListenError(f"cannot serve metrics on {name}:{metrics_port}: {error}") from None
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await checks.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
    await server.start()
    _log.info(
        "serving on %s:%d, metrics on http://%s:%d/metrics", name, port, name, http.server_port
    )
    audits = asyncio.create_task(auditor.run())
    await stop.wait()
    audits.cancel()
    await checks.enter_graceful_shutdown()
    await server.stop(_GRACE_SECONDS)
    http.shutdown()
