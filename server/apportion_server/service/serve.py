"""Runs the server: the solver, health checks, reflection and metrics."""

import asyncio
import gc
import logging
import signal
import sys
from dataclasses import dataclass

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from apportion import wire
from apportion_server.service.auditor import Auditor
from apportion_server.service.calls import SERVICE, Service
from apportion_server.service.config import Config, ConfigError, address
from apportion_server.service.metrics import Metrics
from apportion_server.service.reloader import Reloader
from apportion_server.solver import Solver

_OPTIONS = (
    ("grpc.max_receive_message_length", wire.MAX_REQUEST_BYTES),
    ("grpc.so_reuseport", 0),  # By default, two servers would silently share a port.
    ("grpc.keepalive_time_ms", 60_000),  # So that the work of a caller that has vanished ends.
)


@dataclass(frozen=True)
class ShutdownParams:
    notice_seconds: float = 0.3
    """For which health checks see NOT_SERVING, at least."""
    drain_seconds: float = 7.5
    """For the calls in flight to get their best so far."""
    sending_seconds: float = 1.0
    """For their answers to leave."""


SHUTDOWN = ShutdownParams()
# A request takes the GIL back after each kernel, and by default would wait 5 ms each time.
_SWITCH_SECONDS = 1e-3
_log = logging.getLogger(__name__)


async def serve(solver: Solver, config: Config) -> None:
    """Serve until SIGINT or SIGTERM. Port 0 takes a free port, which the log names."""
    metrics, checks = Metrics(solver.device, solver.workers), health.aio.HealthServicer()
    auditor, reloader = Auditor(solver, metrics, config.audit_share), Reloader(solver, metrics)
    await asyncio.to_thread(solver.warm_up)
    service = Service(solver, config, metrics, auditor)
    server = grpc.aio.server(handlers=[service.handler()], options=_OPTIONS)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection(
        [SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    loop.add_signal_handler(signal.SIGHUP, reloader.asked.set)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # A full collection would walk all of Numba's objects, and stall every thread.
    await checks.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
    listening = _listen(server, config)
    await server.start()
    _log.info(
        "serving on %s, metrics on %s",
        listening,
        _export(metrics, config),
        extra={"workers": solver.workers},
    )
    chores = [asyncio.create_task(each.run()) for each in (auditor, reloader)]
    await stop.wait()
    _log.info("shutting down")
    for chore in chores:
        chore.cancel()
    await checks.enter_graceful_shutdown()
    steps = [
        asyncio.create_task(each)
        for each in (service.close(), asyncio.sleep(SHUTDOWN.notice_seconds))
    ]
    await asyncio.wait(steps, timeout=SHUTDOWN.drain_seconds)
    await server.stop(SHUTDOWN.sending_seconds)


def _listen(server: grpc.aio.Server, config: Config) -> str:
    wanted, credentials = address(config.host, config.port), config.credentials()
    try:
        port = (
            server.add_secure_port(wanted, credentials)
            if credentials
            else server.add_insecure_port(wanted)
        )
    except RuntimeError:
        raise ConfigError(f"cannot listen on {wanted}; is the port in use?") from None
    return address(config.host, port)


def _export(metrics: Metrics, config: Config) -> str:
    try:
        http, _ = start_http_server(config.metrics_port, config.metrics_host, metrics.registry)
    except OSError as error:
        wanted = address(config.metrics_host, config.metrics_port)
        raise ConfigError(f"cannot serve metrics on {wanted}: {error}") from None
    return f"http://{address(config.metrics_host, http.server_port)}/metrics"
