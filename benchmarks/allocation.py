"""What the learned allocation gains over an even split."""

from pathlib import Path

import click
import numpy as np

from apportion import Allocation, Method
from apportion_server import Solver
from apportion_training.comparison import margin_of_error
from benchmarks.common import data_argument, header, random_set, routes_of, row, seed_option

_REPEATS = 10


@click.command()
@data_argument
@seed_option
def allocation(data: Path, seed: int) -> None:
    """The gap at 100 samples per instance, on batches of one size and of several."""
    header("Batch", "Method", "Even", "Learned", "Gain, 95% interval", "Expected gain")
    with Solver() as solver:
        for names in (("tsp100",), ("op100",), ("tsp100", "tsp1000", "op100", "op500")):
            datasets = [random_set(data, name) for name in names]
            batch = [instance for dataset in datasets for instance in dataset.instances]
            for method in Method:
                gaps, expected = np.empty((2, _REPEATS)), np.empty((2, _REPEATS))
                for way, repeat in np.ndindex(gaps.shape):
                    split = (Allocation.EVEN, Allocation.LEARNED)[way]
                    response = solver.solve(
                        batch, seed=seed + repeat, method=method, allocation=split
                    )
                    routes = iter(routes_of(response))
                    each = [d.gaps([next(routes) for _ in d.instances]) for d in datasets]
                    gaps[way, repeat] = np.concatenate(each).mean()
                    expected[way, repeat] = response.gain.expected_percent
                gains = gaps[0] - gaps[1]
                means = (f"{gap:.3f}%" for gap in gaps.mean(axis=1))
                measured = f"{gains.mean():+.3f} ± {margin_of_error(gains):.3f}%"
                row(
                    " + ".join(names),
                    method.name.lower(),
                    *means,
                    measured,
                    f"{expected[1].mean():+.3f}%",
                )
