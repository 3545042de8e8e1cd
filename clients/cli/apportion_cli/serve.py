"""`apportion serve`."""

import os
import signal
from functools import partial
from pathlib import Path
from typing import Any

import click

from apportion_cli.options import CannotRun, engine_options, start_solver, token_option

_PORT = click.IntRange(0, 65535)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_option = partial(click.option, show_envvar=True)


@click.command(context_settings={"auto_envvar_prefix": "APPORTION"})
@_option("--host", default="127.0.0.1", help="For gRPC.")
@_option("--port", type=_PORT, default=50051, help="0 takes a free one.")
@_option("--metrics-host", default="127.0.0.1", help="For Prometheus, with no authentication.")
@_option("--metrics-port", type=_PORT, default=9464, help="0 takes a free one.")
@_option("--tls-cert", type=_FILE, help="The server's certificate chain, as PEM.")
@_option("--tls-key", type=_FILE, help="Its private key.")
@_option("--tls-client-ca", type=_FILE, help="Require client certificates from this authority.")
@token_option
@_option("--insecure", is_flag=True, help="Allow --host beyond loopback without authenticated TLS.")
@_option(
    "--max-queue",
    type=click.IntRange(0, 1000),
    default=128,
    help="Waiting calls, short and long each.",
)
@_option("--max-seconds", type=click.FloatRange(1, 1e8), default=3600, help="Of a call.")
@_option(
    "--memory-mib",
    type=click.IntRange(min=1),
    help="For requests; by default 3/4 of what there is.",
)
@_option(
    "--audit-share",
    type=click.FloatRange(0, 1),
    default=0.01,
    help="Of requests, to audit when idle.",
)
@_option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning"]),
    default="info",
    help="Debug logs each call.",
)
@engine_options
def serve(
    workers: int | None,
    device: str,
    models: Path | None,
    cluster: str | None,
    log_level: str,
    **flags: Any,
) -> None:
    """Run the gRPC server. It opens its ports once the models are loaded and warm.

    Each flag can also be set in the environment: --max-queue as APPORTION_MAX_QUEUE.
    """
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # While it warms up.
    import asyncio

    from apportion_server.service import serve as server
    from apportion_server.service.config import Config, ConfigError
    from apportion_server.service.logs import start_logging

    if flags["token"] is None and "APPORTION_TOKEN" in os.environ:
        flags["token"] = ""  # A secret that came out empty must not open the server.
    start_logging(log_level)
    try:
        config = Config(**flags)
        solver = start_solver(workers, device, models, cluster)
        asyncio.new_event_loop().run_until_complete(server.serve(solver, config))
    except ConfigError as error:
        raise CannotRun(str(error)) from None
    os._exit(0)  # A thread that is preparing a huge instance for nobody cannot be interrupted.
