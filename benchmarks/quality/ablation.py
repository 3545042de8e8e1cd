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
from apportion_models.facility_location.model import RegionModel
from apportion_models.job_shop.model import ShopModel
from apportion_models.registry import PROBLEMS
from apportion_models.routing.fleet.problem import FleetProblem
from apportion_models.routing.policy.problem import Sampling
from apportion_models.routing.policy.tilt import UNTILTED
from apportion_server import Solver
from apportion_training.routing.days import random_day
from benchmarks.common import (
    data_argument,
    header,
    mean_gap,
    objectives_of,
    random_set,
    row,
    seed_option,
    with_references,
)
from benchmarks.quality.gap_against_time import MILLISECONDS, measure, run_apportion, sets_option


@contextmanager
def without(part: str) -> Iterator[None]:
    with ExitStack() as stack:
        for each in PROBLEMS.values():
            problem = each.view if isinstance(each, FleetProblem) else each
            if not isinstance(problem, Sampling):
                if part == "policy":
                    stack.enter_context(mock.patch.object(problem, "time_for_encoder", math.inf))
                continue
            if part == "policy":  # Nearest-neighbour starts. The encoder's time goes to the search.
                tiers = problem.tiers._replace(for_encoder=math.inf)
                stack.enter_context(mock.patch.object(problem, "tiers", tiers))
            elif part == "tilt":
                stack.enter_context(mock.patch.object(problem.search, "tilt_params", UNTILTED))
        for model in (ShopModel, RegionModel) if part == "tilt" else ():
            untilted = model.tilt_params._replace(strength=0.0, trust=1.0)
            stack.enter_context(mock.patch.object(model, "tilt_params", untilted))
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


@click.command("ablate-ranking")
@data_argument
@seed_option
def ablate_ranking(data: Path, seed: int) -> None:
    """The same for job shop and facility location, as the mean of three seeds."""
    variants = [(part, Method.SEARCH) for part in ("nothing", "policy", "tilt")]
    variants += [(part, Method.TILTED) for part in ("nothing", "policy", "tilt")]
    header("Set", "Time", "Whole", "No policy", "No tilt", "No search", "Nor policy", "Nor tilt")
    with Solver(workers=1, device="cpu") as solver:
        for folder, prefix in (
            ("jobshop", "ta"),
            ("jobshop", "dmu"),
            ("pmedian", ""),
            ("uflp", ""),
        ):
            (batch, references), gaps = with_references(data / folder, prefix), []
            for part, method in variants:
                with without(part):
                    runs = [
                        solver.solve(
                            batch, method=method, time_limit=0.05 * len(batch), seed=seed + k
                        )
                        for k in range(3)
                    ]
                gaps.append(
                    f"{np.mean([mean_gap(objectives_of(run), references) for run in runs]):.3f}%"
                )
            row(prefix or folder, "50 ms", *gaps)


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
