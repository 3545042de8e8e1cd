"""Instances with reference values, scoring, and the printing of results."""

import csv
import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from apportion import Orienteering, PrizeCollecting, Response, Tsp, VehicleRouting, read_instance
from apportion.instances import Routing
from apportion.places import Floats
from apportion_models.registry import PROBLEMS
from apportion_models.routing.fleet.problem import FleetProblem
from apportion_models.routing.problem import RoutingProblem
from apportion_models.routing.verify import trace
from apportion_models.verification import BrokenConstraintError

Routes = Sequence[Sequence[int]]
_COLUMNS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "tsp": (Tsp, ()),
    "op": (Orienteering, ("prize", "max_length")),
    "pctsp": (PrizeCollecting, ("prize", "penalty", "min_prize")),
    "cvrp": (VehicleRouting, ("demand", "capacity")),
}
data_argument = click.argument(
    "data", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
seed_option = click.option("--seed", default=2027, help="The first of the solvers' seeds.")


@dataclass(frozen=True)
class Dataset:
    instances: list[Routing]
    references: Floats

    def gaps(self, answers: Sequence[Routes]) -> Floats:
        """In percent, and NaN for an infeasible answer. Every answer is verified and scored again,
        whichever solver made it."""
        scores = np.array([*map(_score, self.instances, answers, strict=True)])
        sign = -1 if isinstance(self.instances[0], Orienteering) else 1
        return np.asarray(sign * 100 * (scores / self.references - 1))


def _score(instance: Routing, routes: Routes) -> float:
    served = PROBLEMS[instance.problem]
    problem = served.view if isinstance(served, FleetProblem) else served
    assert isinstance(problem, RoutingProblem)
    try:
        return problem.score(instance, trace(instance, routes, problem.is_fleet)).objective
    except BrokenConstraintError:
        return np.nan


def routes_of(response: Response) -> list[Routes]:
    return [[route.stops for route in result.routes] for result in response.results]


def random_set(data: Path, name: str) -> Dataset:
    arrays = np.load(data / "random" / f"{name}.npz")
    kind, keys = _COLUMNS[name.rstrip("0123456789c")]
    return Dataset(
        [*map(kind, arrays["coords"], *(arrays[key] for key in keys), strict=True)], arrays["ref"]
    )


def library(data: Path, name: str, fewest: int, most: int, prefix: str = "") -> Dataset:
    return Dataset(*with_references(data / name, prefix, fewest, most))


def with_references(
    folder: Path, prefix: str = "", fewest: int = 0, most: float = math.inf
) -> tuple[list[Any], Floats]:
    """The instances of those sizes that its `best_known.csv` lists, and their values."""
    with (folder / "best_known.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if fewest <= int(row["n"]) <= most]
    rows = [row for row in rows if row["name"].startswith(prefix)]
    files = {path.stem: path for path in folder.iterdir()}
    references = np.array([float(row["best_known"]) for row in rows])
    return [read_instance(files[row["name"]]) for row in rows], references


def mean_gap(objectives: Sequence[float], references: Floats) -> float:
    """In percent, of costs."""
    return float(100 * (objectives / references - 1).mean())


def objectives_of(response: Response) -> list[float]:
    return [each.objective if each.status.has_answer else np.nan for each in response.results]


def kool_orienteering(n: int, count: int) -> list[Routing]:
    """The test sets of Kool, van Hoof and Welling's generator, which RWPO reports on."""
    state = np.random.RandomState(1234)
    depots, points = state.uniform(size=(count, 1, 2)), state.uniform(size=(count, n, 2))
    away = np.linalg.norm(points - depots, axis=2)
    prizes = (1 + np.floor(99 * (away / away.max(axis=1, keepdims=True)))) / 100
    return [
        Orienteering(stops, [0, *prize], 4)
        for stops, prize in zip(np.concatenate([depots, points], axis=1), prizes, strict=True)
    ]


def kool_prize_collecting() -> tuple[list[PrizeCollecting], Floats]:
    """Their 10,000 instances of 100 stops, and the prizes that the stochastic form reveals."""
    state, shape = np.random.RandomState(1234), (10_000, 100)
    depots, points = state.uniform(size=(shape[0], 1, 2)), state.uniform(size=(*shape, 2))
    penalties, prizes = 0.12 * state.uniform(size=shape), 0.04 * state.uniform(size=shape)
    columns = [
        np.pad(x, ((0, 0), (1, 0)))
        for x in (prizes, penalties, 2 * prizes * state.uniform(size=shape))
    ]
    places = np.concatenate([depots, points], axis=1)
    return [
        *map(PrizeCollecting, places, columns[0], columns[1], np.ones(len(places)), strict=True)
    ], columns[2]


def random_tours(count: int, stops: int, seed: int = 0) -> list[Tsp]:
    return [*map(Tsp, np.random.default_rng(seed).random((count, stops, 2)))]


def median_seconds(action: Callable[[], object], enough: float = 4) -> float:
    """Of five runs, or of as many as take `enough` seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < enough:
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def header(*names: str) -> None:
    row(*names)
    click.echo("|---" * len(names) + "|")


def row(*cells: object) -> None:
    """Of a Markdown table."""
    click.echo("| " + " | ".join(map(str, cells)) + " |")
