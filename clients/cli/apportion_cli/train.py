"""`apportion train`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from apportion_cli.options import (
    CannotRun,
    device_option,
    limit_options,
    needs,
    take_limits,
    workers_option,
)

if TYPE_CHECKING:
    from apportion_training.pipeline import TrainingRun

_PROBLEMS = (
    *("tsp", "orienteering", "prize_collecting", "stochastic_prize_collecting"),
    *("vehicle_routing", "dispatch", "knapsack", "job_shop", "facility_location"),
)


@click.command()
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@click.option("--problem", type=click.Choice(_PROBLEMS), help="By default, that of FILES.")
@click.option("--minutes", type=float, help="Of policy training, over all runs.")
@click.option("--steps", type=click.IntRange(min=1), help="Train for this many steps instead.")
@click.option("--objective", metavar="NAME", help="In place of the recipe's, such as sspo or rwpo.")
@click.option(
    "--from",
    "start",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The bundle to fine-tune on FILES, in place of the shipped one.",
)
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for the bundle, which then works as --models.",
)
@limit_options
@workers_option
@device_option("cpu")
def train(out: Path, **options: Any) -> None:
    """Train a policy and its gain predictor, and write them as a bundle.

    With FILES, in any format that `solve` reads, it fine-tunes a bundle on them and compares the
    two on some that it held out. With none, it trains from nothing on generated instances, by the
    recipe of the shipped bundle. The same command resumes an interrupted run.
    """
    _check(**options)
    from apportion import FileError, InvalidRequestError
    from apportion_models.bundle import BundleError

    with needs("train"):
        import apportion_training.pipeline  # noqa: F401
        from apportion_training.recipes import TrainingError
    try:
        _carry_out(_plan_run(**options), out)
    except (TrainingError, BundleError, FileError, InvalidRequestError, OSError) as error:
        raise CannotRun(str(error)) from None


def _check(
    files: tuple[Path, ...],
    problem: str | None,
    minutes: float | None,
    steps: int | None,
    start: Path | None,
    **others: object,
) -> None:
    if not (files or problem):
        raise CannotRun("give FILES to fine-tune on, or a --problem to train from nothing")
    if start and not files:
        raise CannotRun("--from needs FILES to fine-tune on")
    if minutes is not None and steps is not None:
        raise CannotRun("give --minutes or --steps, not both")
    if minutes is not None and not 0 < minutes < math.inf:
        raise CannotRun(f"--minutes is {minutes}; it must be a positive number")


def _plan_run(
    files: tuple[Path, ...], start: Path | None, workers: int | None, device: str, **flags: Any
) -> TrainingRun:
    from apportion.files import read_instances
    from apportion_models.bundle import load_bundles
    from apportion_server.solver import usable_cores
    from apportion_training.objectives import OBJECTIVES
    from apportion_training.own import sort_out
    from apportion_training.pipeline import TrainingRun
    from apportion_training.registry import TRAINABLE

    batch = read_instances(files, take_limits(flags))
    own = sort_out(batch, flags["problem"], flags["seed"]) if files else None
    problem = flags["problem"] = own.problem if own else flags["problem"]
    recipe = replace(
        TRAINABLE[problem].recipe, **{key: flags[key] for key in ("minutes", "steps", "seed")}
    )
    bundle = load_bundles(start)[problem] if own else None
    if bundle:
        if start and not bundle.folder.is_relative_to(start):
            raise CannotRun(f"{start} holds no bundle for {problem}")
        recipe = replace(recipe.for_fine_tuning(), **bundle.card["network"])
    if name := flags["objective"]:
        if name not in OBJECTIVES:
            raise CannotRun(f"--objective is {name!r}; it must be one of {', '.join(OBJECTIVES)}")
        recipe = recipe.with_objective(OBJECTIVES[name])
    words = [f"--{key} {value}" for key, value in sorted(flags.items()) if value is not None]
    command = " ".join(["apportion train", *["FILES"] * bool(own), *words])  # Paths stay private.
    return TrainingRun(recipe, command, bundle, own, device, workers or usable_cores())


def _carry_out(run: TrainingRun, out: Path) -> None:
    from rich.console import Console
    from rich.progress import Progress

    from apportion_cli.training_report import print_changes, print_split
    from apportion_training.comparison import compare
    from apportion_training.pipeline import produce_bundle

    folder = out / run.recipe.problem
    if run.own:
        print_split(run.own)
    with Progress(console=Console(stderr=True)) as bars:
        phases = {name: bars.add_task(name, total=1) for name in ("policy", "predictor", "gap")}
        card = produce_bundle(
            run, folder, lambda phase, share: bars.update(phases[phase], completed=share)
        )
    click.echo(f"Wrote {folder}. Use it with --models {out}")
    if run.own and run.start:
        print_changes(compare(run.own.held_out, run.start.folder, folder, run.workers))
    else:
        for name, value in card["validation"].items():
            click.echo(f"{name}: {value}")
