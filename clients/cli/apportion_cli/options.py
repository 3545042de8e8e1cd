"""What the commands that run the engine have in common."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from apportion_server import Solver


class CannotRun(click.ClickException):
    exit_code = 2


def engine_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--models",
            type=click.Path(exists=True, file_okay=False, path_type=Path),
            help="A bundle, or a folder of bundles, to use in place of the shipped ones.",
        ),
        click.option(
            "--device",
            type=click.Choice(["auto", "cpu", "cuda"]),
            default="auto",
            help="Where to sample. This version samples on the CPU only.",
        ),
        click.option(
            "--workers", type=click.IntRange(min=1), help="Threads; one a core by default."
        ),
    ):
        command = option(command)
    return command


def start_solver(workers: int | None, device: str, models: Path | None) -> "Solver":
    if device == "cuda":
        raise CannotRun("--device cuda: this version samples on the CPU only")

    from apportion_models.bundle import BundleError
    from apportion_models.kernels.jit import is_cached
    from apportion_server import Solver

    if not is_cached():
        click.echo("Compiling the kernels. This takes a minute or two, once.", err=True)
    try:
        return Solver(workers=workers, models=models)
    except BundleError as error:
        raise CannotRun(str(error)) from None
