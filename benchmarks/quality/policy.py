"""The quality of rollouts alone."""

from pathlib import Path

import click
import numpy as np

from apportion import Allocation, Method, Tsp
from apportion_server import Solver
from benchmarks.common import (
    Dataset,
    data_argument,
    header,
    random_set,
    routes_of,
    row,
    seed_option,
)

_REPEATS = 3


@click.command()
@data_argument
@seed_option
@click.option("--models", type=click.Path(path_type=Path), help="In place of the shipped bundles.")
def policy(data: Path, seed: int, models: Path | None) -> None:
    """The gap of the best of 100 and of 1,000 rollouts, plain and tilted."""
    datasets = {
        name: random_set(data, name)
        for name in ("tsp100", "tsp100c", "tsp1000", "op100", "op500", "pctsp100", "cvrp100")
    }
    stored = np.load(data / "attention_model_costs" / "mixed_test.npz")
    tight = stored["sigma"] > 0
    datasets["tsp100, four tight clusters"] = Dataset(
        [*map(Tsp, stored["coords"][tight])], stored["reference"][tight]
    )
    header("Set", "100 plain", "100 tilted", "1,000 plain", "1,000 tilted")
    with Solver(models=models) as solver:
        for name, dataset in datasets.items():
            cells = [
                f"{mean_gap(solver, dataset, rollouts, method, seed):.2f}%"
                for rollouts in (100, 1000)
                for method in (Method.POLICY, Method.TILTED)
            ]
            row(name, *cells)


def mean_gap(solver: Solver, dataset: Dataset, rollouts: int, method: Method, seed: int) -> float:
    responses = (
        solver.solve(
            dataset.instances,
            sample_budget=rollouts * len(dataset.instances),
            seed=seed + repeat,
            method=method,
            allocation=Allocation.EVEN,
        )
        for repeat in range(_REPEATS)
    )
    return float(np.mean([dataset.gaps(routes_of(response)) for response in responses]))
