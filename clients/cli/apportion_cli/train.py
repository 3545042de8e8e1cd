"""`apportion train`."""

import math
from dataclasses import replace
from pathlib import Path

import click

from apportion_cli.options import CannotRun, device_option

_PROBLEMS = (
    *("tsp", "orienteering", "prize_collecting", "stochastic_prize_collecting"),
    *("vehicle_routing", "knapsack"),
)


@click.command()
@click.option("--problem", type=click.Choice(_PROBLEMS), required=True)
@click.option("--minutes", type=float, default=10.0, help="Of policy training, over all runs.")
@click.option("--steps", type=click.IntRange(min=1), help="Train for this many steps instead.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for the bundle, which then works as --models.",
)
@device_option("cpu")
def train(
    problem: str, minutes: float, steps: int | None, seed: int, out: Path, device: str
) -> None:
    """Train a policy and its gain predictor, and write them as a bundle.

    The same command resumes an interrupted run from its last checkpoint.
    """
    if not 0 < minutes < math.inf:
        raise CannotRun(f"--minutes is {minutes}; it must be a positive number")
    from rich.console import Console
    from rich.progress import Progress

    try:
        from apportion_training.pipeline import produce_bundle
        from apportion_training.recipes import RECIPES, TrainingError
    except ModuleNotFoundError as error:
        raise CannotRun(f"training needs {error.name}; install the `train` extra") from None

    recipe = replace(RECIPES[problem], minutes=minutes, steps=steps, seed=seed)
    with Progress(console=Console(stderr=True)) as bars:
        stages = {name: bars.add_task(name, total=1) for name in ("policy", "predictor")}
        try:
            card = produce_bundle(
                recipe,
                out,
                lambda stage, share: bars.update(stages[stage], completed=share),
                device,
            )
        except (TrainingError, OSError) as error:
            raise CannotRun(str(error)) from None
    for name, value in card["validation"].items():
        click.echo(f"{name}: {value}")
    click.echo(f"Wrote {out / problem}. Use it with --models {out}")
