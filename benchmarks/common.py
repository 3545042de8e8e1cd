"""Instances with reference values, scoring, and the printing of results."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from apportion import Orienteering, Response, Tsp, read_instance
from apportion.instances import Floats
from apportion_models.terrain import Routing
from apportion_models.verify import verify

data_argument = click.argument(
    "data", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
seed_option = click.option("--seed", default=2027, help="The first of the solvers' seeds.")


@dataclass(frozen=True)
class Dataset:
    instances: list[Routing]
    references: Floats

    def gaps(self, routes: Sequence[Sequence[int]]) -> Floats:
        """In percent. Every route is verified and scored again, whichever solver made it."""
        scores = [
            verify(instance, np.array(stops))[0]
            for instance, stops in zip(self.instances, routes, strict=True)
        ]
        sign = 1 if isinstance(self.instances[0], Tsp) else -1
        return np.asarray(sign * 100 * (scores / self.references - 1))


def routes_of(response: Response) -> list[Sequence[int]]:
    return [result.routes[0].stops for result in response.results]


def random_set(data: Path, name: str) -> Dataset:
    arrays = np.load(data / "random" / f"{name}.npz")
    if "prize" not in arrays:
        return Dataset([*map(Tsp, arrays["coords"])], arrays["ref"])
    columns = (arrays[key] for key in ("coords", "prize", "max_length"))
    return Dataset([*map(Orienteering, *columns)], arrays["ref"])


def library(data: Path, name: str, fewest: int, most: int) -> Dataset:
    with (data / name / "best_known.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if fewest <= int(row["n"]) <= most]
    instances = [read_instance(next((data / name).glob(f"{row['name']}.*"))) for row in rows]
    return Dataset(instances, np.array([float(row["best_known"]) for row in rows]))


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


def header(*names: str) -> None:
    row(*names)
    click.echo("|---" * len(names) + "|")


def row(*cells: object) -> None:
    """Of a Markdown table."""
    click.echo("| " + " | ".join(map(str, cells)) + " |")
