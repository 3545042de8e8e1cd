"""Apportion with one part taken out."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import click

from apportion import Allocation, Method
from apportion_models.registry import PROBLEMS
from apportion_models.routing.fleet.problem import FleetProblem
from apportion_models.routing.policy.problem import PolicyProblem
from apportion_models.routing.policy.tilt import UNTILTED
from apportion_server import Solver
from benchmarks.common import data_argument, header, random_set, row, seed_option
from benchmarks.quality.gap_against_time import MILLISECONDS, measure, run_apportion, sets_option


@contextmanager
def without(part: str) -> Iterator[None]:
    with ExitStack() as stack:
        for each in PROBLEMS.values():
            problem = each.view if isinstance(each, FleetProblem) else each
            assert isinstance(problem, PolicyProblem)
            if part == "policy":  # Nearest-neighbour starts. The encoder's time goes to the search.
                tiers = problem.tiers._replace(for_encoder=math.inf)
                stack.enter_context(mock.patch.object(problem, "tiers", tiers))
            elif part == "tilt":
                stack.enter_context(mock.patch.object(problem.search, "tilt_params", UNTILTED))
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
