"""`apportion serve`."""

import logging
from pathlib import Path

import click

from apportion_cli.options import CannotRun, engine_options, start_solver

_PORT = click.IntRange(0, 65535)


@click.command()
@click.option("--host", default="127.0.0.1", help="For both ports. There is no authentication.")
@click.option("--port", type=_PORT, default=50051, help="For gRPC; 0 takes a free one.")
@click.option(
    "--metrics-port", type=_PORT, default=9464, help="For Prometheus; 0 takes a free one."
)
@click.option(
    "--audit-share",
    type=click.FloatRange(0, 1),
    default=0.01,
    help="Of requests, to audit when idle.",
)
@engine_options
def serve(
    host: str,
    port: int,
    metrics_port: int,
    audit_share: float,
    workers: int | None,
    device: str,
    models: Path | None,
) -> None:
    """Run the gRPC server. It opens its ports once the models are loaded and warm."""
    import asyncio

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    with start_solver(workers, device, models) as solver:
        from apportion_server import serve as server

        try:
            asyncio.run(server.serve(solver, host, port, metrics_port, audit_share))
        except server.ListenError as error:
            raise CannotRun(str(error)) from None
