"""Apportion with one part taken out."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np

from apportion import Allocation, Method, Status
from apportion_models.registry import PROBLEMS
from apportion_models.routing.fleet.problem import FleetProblem
from apportion_models.routing.policy.problem import Sampling
from apportion_models.routing.policy.tilt import UNTILTED
from apportion_server import Solver
from apportion_training.routing.days import random_day
from benchmarks.common import data_argument, header, random_set, row, seed_option
from benchmarks.quality.gap_against_time import MILLISECONDS, measure, run_apportion, sets_option


@contextmanager
def without(part: str) -> Iterator[None]:
    with ExitStack() as stack:
        for each in PROBLEMS.values():
            problem = each.view if isinstance(each, FleetProblem) else each
            assert isinstance(problem, Sampling)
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


@click.command("ablate-days")
@seed_option
def ablate_days(seed: int) -> None:
    """What the policy adds on generated dispatch days: their mean cost with it, against without."""
    header("Orders", "Method", "Budget", "Cost", "Days not whole: with, without")
    runs = (Method.POLICY, None), (Method.SEARCH, 0.02), (Method.SEARCH, 0.2)
    with Solver(workers=1, device="cpu") as solver:
        for n, (method, seconds) in product((100, 400), runs):
            days = [random_day(np.random.default_rng([seed, n, k]), n) for k in range(40)]
            limit, costs, missed = seconds and seconds * len(days) * n / 100, [], []
            for part in ("nothing", "policy"):
                with without(part):
                    results = solver.solve(
                        days,
                        method=method,
                        allocation=Allocation.EVEN,
                        time_limit=limit or 1000,
                        sample_budget=None if limit else 100 * len(days),
                    ).results
                costs.append(np.array([each.objective for each in results]))
                missed.append(sum(each.status != Status.SOLVED for each in results))
            changes = 100 * (costs[0] / costs[1] - 1)
            budget = f"{1000 * limit / len(days):.0f} ms" if limit else "100 rollouts"
            change = f"{changes.mean():+.2f}% ± {1.96 * changes.std() / len(days) ** 0.5:.2f}"
            row(n, method.name.lower(), budget, change, "{}, {}".format(*missed))
