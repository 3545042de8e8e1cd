"""Measures one point of gap against time, for any solver."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import click
import numpy as np

from apportion_server import Solver
from benchmarks.common import (
    Dataset,
    Routes,
    routes_of,
)

MILLISECONDS = {
    "tsp100": (1.5, 3, 10),
    "tsp100c": (1.5, 3, 10),
    "tsp1000": (30, 125, 250, 500),
    "op100": (3, 10, 40, 80),
    "op500": (25, 100, 500),
    "pctsp100": (10, 50, 1000),
    "cvrp100": (10, 50, 1000),
}
_SECONDS_PER_POINT, MOST_REPEATS = 4, 10
_LONGEST_POINT = 32  # Seconds. A point that would take longer uses the first instances only.
Run = Callable[[Dataset, float, int], tuple[list[Routes], float]]
"""From a set, seconds for each instance and a seed, to the routes and the seconds for all."""
sets_option = click.option("--set", "names", multiple=True, type=click.Choice([*MILLISECONDS]))


class Point(NamedTuple):
    milliseconds: float
    gap: float
    failed: float
    """The share of the answers that were infeasible, and are left out of the gap."""

    def __str__(self) -> str:
        failures = f", {self.failed:.0%} infeasible" if self.failed else ""
        return f"{self.gap:.3f}% in {self.milliseconds:.4g} ms{failures}"


def measure(
    run: Run, dataset: Dataset, milliseconds: float, seed: int, most: int = MOST_REPEATS
) -> Point:
    count = min(len(dataset.instances), int(1e3 * _LONGEST_POINT / milliseconds))
    dataset = Dataset(dataset.instances[:count], dataset.references[:count])
    repeats = min(max(round(1e3 * _SECONDS_PER_POINT / milliseconds / count), 1), most)
    runs = [run(dataset, milliseconds / 1e3, seed + repeat) for repeat in range(repeats)]
    gaps = np.array([dataset.gaps(routes) for routes, _ in runs])
    taken = 1e3 * sum(seconds for _, seconds in runs) / repeats / count
    return Point(float(f"{taken:.3g}"), float(np.nanmean(gaps)), float(np.isnan(gaps).mean()))


def run_apportion(
    solver: Solver, dataset: Dataset, seconds: float, seed: int, **settings: Any
) -> tuple[list[Routes], float]:
    started, limit = time.perf_counter(), seconds * len(dataset.instances)
    response = solver.solve(dataset.instances, time_limit=limit, seed=seed, **settings)
    return routes_of(response), time.perf_counter() - started
