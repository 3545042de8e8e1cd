"""What the commands that run the engine have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from apportion import Limits
    from apportion_server import Solver


class CannotRun(click.ClickException):
    exit_code = 2


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around the imports of an optional feature."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CannotRun(f"this needs {error.name}; install the `{extra}` extra") from None


def device_option(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        default=default,
        help="Where rollouts run; auto takes a GPU if there is a usable one.",
    )


models_option = click.option(
    "--models",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A bundle, or a folder of bundles, to use in place of the shipped ones.",
)
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), help="Threads; one a core by default."
)


token_option = click.option(
    "--token", envvar="APPORTION_TOKEN", show_envvar=True, help="The server's bearer token."
)
_cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler, whose workers do the long work."
)


_LIMITS = (
    click.option("--max-length", type=float, help="Of a route; metres for latitude and longitude."),
    click.option("--min-prize", type=float, help="The quota of prize-collecting."),
    click.option("--capacity", type=float, help="Of each vehicle."),
    click.option("--max-vehicles", type=click.IntRange(min=1)),
    click.option(
        "--speed",
        type=float,
        help="Turns times into lengths; km/h for latitude and longitude.",
    ),
    click.option("--depot", metavar="NAME", help="By default a stop named Depot, or the first."),
    click.option("--open", is_flag=True, default=None, help="End a route at any stop."),
    click.option(
        "--rounding",
        type=click.Choice(
            ["none", "nearest", "tenths", "thousandths", "ceiling", "att", "geo"], False
        ),
        help="Of distances between points. By default, a benchmark file's published rule.",
    ),
    click.option(
        "--site-count", type=click.IntRange(min=1), help="Open so many sites among a list's places."
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=HEADING",
        help="Read a column as a field, as in demand=Crates. May be repeated.",
    ),
    click.option(
        "--ignore-column",
        "ignore_columns",
        multiple=True,
        metavar="HEADING",
        help="Leave a column out. May be repeated.",
    ),
)


def limit_options(command: Callable[..., None]) -> Callable[..., None]:
    """What the files do not say of their instances. `take_limits` gathers them."""
    for option in reversed(_LIMITS):
        command = option(command)
    return command


def take_limits(flags: dict[str, Any]) -> Limits:
    from apportion import Limits, Rounding

    given = {field.name: flags.pop(field.name) for field in fields(Limits) if field.init}
    pairs, given["columns"] = given["columns"], {}
    for pair in pairs:
        field, _, heading = pair.partition("=")
        if not heading or given["columns"].setdefault(field.strip(), heading) != heading:
            raise CannotRun(f"--column is {pair!r}; write FIELD=HEADING, once for each field")
    if given["rounding"]:
        given["rounding"] = Rounding[given["rounding"].upper()]
    return Limits(**given)


def engine_options(command: Callable[..., None]) -> Callable[..., None]:
    return workers_option(device_option("auto")(models_option(_cluster_option(command))))


def start_solver(
    workers: int | None,
    device: str,
    models: Path | None,
    cluster: str | None = None,
) -> Solver:
    from apportion_models.bundle import BundleError
    from apportion_server import ClusterError, DeviceError, Solver

    try:
        with needs("cluster") if cluster else nullcontext():
            return Solver(workers=workers, device=device, models=models, cluster=cluster)
    except (BundleError, ClusterError) as error:
        raise CannotRun(str(error)) from None
    except DeviceError as error:
        raise CannotRun(f"--device cuda: {error}") from None
