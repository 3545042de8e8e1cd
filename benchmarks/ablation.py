"""Apportion with one part taken out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import click

from apportion import Allocation, Method
from apportion_models import preparation
from apportion_models.catalogue import PROBLEMS
from apportion_models.kernels.tilt import UNTILTED
from apportion_models.preparation import nearest_neighbour_policy
from apportion_models.progress import Prepared
from apportion_models.sampled import SampledProblem
from apportion_models.terrain import Valid, survey
from apportion_server import Solver
from benchmarks.common import data_argument, header, random_set, row, seed_option
from benchmarks.points import (
    MILLISECONDS,
    measure,
    run_apportion,
    sets_option,
)


def _nearest_neighbour(instance: Valid, *unused: object) -> Prepared:
    """Randomised nearest-neighbour starts. The encoder's time goes to the search."""
    terrain = survey(instance)
    policy = nearest_neighbour_policy(len(terrain.graph.scale))
    initial = preparation.initial_progress(instance, terrain.metric, terrain.rules)
    return Prepared(terrain, lambda: policy, initial, learned=False)


@contextmanager
def without(part: str) -> Iterator[None]:
    untilted = {
        name: replace(problem, search=type("Untilted", (problem.search,), {"tilting": UNTILTED}))
        for name, problem in PROBLEMS.items()
        if isinstance(problem, SampledProblem)
    }
    prepare = _nearest_neighbour if part == "policy" else preparation.prepare
    with (
        mock.patch.dict(PROBLEMS, untilted if part == "tilt" else {}),
        mock.patch.object(preparation, "prepare", prepare),
    ):
        yield


@click.command()
@data_argument
@sets_option
@seed_option
def ablate(data: Path, names: tuple[str, ...], seed: int) -> None:
    """The gap at equal time with no policy, no tilt, no search, and no learned allocation."""
    variants: dict[str, dict[str, Any]] = {"nothing": {}, "policy": {}, "tilt": {}}
    variants |= {"search": {"method": Method.TILTED}, "allocation": {"allocation": Allocation.EVEN}}
    header("Set", "Time", "Whole", *(f"No {part}" for part in list(variants)[1:]))
    with Solver(workers=1, device="cpu") as solver:
        for name in names or MILLISECONDS:
            dataset, gaps = random_set(data, name), []
            milliseconds = MILLISECONDS[name][1]
            for part, settings in variants.items():
                with without(part):
                    run = partial(run_apportion, solver, **settings)
                    gaps.append(f"{measure(run, dataset, milliseconds, seed).gap:.3f}%")
            row(name, f"{milliseconds} ms", *gaps)
