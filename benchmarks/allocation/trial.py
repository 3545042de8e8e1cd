"""Runs ways of sharing a budget side by side, on fresh batches."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import click
import numpy as np

from apportion import Allocation, Response
from apportion_server import Solver
from apportion_training.audit.findings import summary
from apportion_training.audit.headroom import Gaps
from benchmarks.allocation import workloads
from benchmarks.allocation.workloads import WORKLOADS, Batch
from benchmarks.common import seed_option

SAMPLES, _MULTIPLES = 100, (2, 3)
Arm = Callable[[Batch, int], Response]
"""Solves a batch with a seed."""


class Trial:
    """Runs the arms side by side on each batch. Batches are the unit of its intervals."""

    def __init__(
        self,
        solver: Solver,
        workload: str,
        arms: dict[str, Arm],
        batches: int,
        seeds: int,
        seed: int,
    ) -> None:
        self.gaps: dict[str, list[float]] = defaultdict(list)
        self.expected: dict[str, list[float]] = defaultdict(list)
        for number in range(batches):
            batch = WORKLOADS[workload](np.random.default_rng([seed, number]))
            runs = defaultdict(list)
            for repeat in range(seeds):
                for name, arm in arms.items():
                    response = arm(batch, seed + seeds * number + repeat)
                    runs[name].append(workloads.costs(batch, response))
                    self.expected[name].append(response.gain.expected_percent)
            for name, gap in workloads.mean_gaps(runs, workloads.long_run(solver, batch)).items():
                self.gaps[name].append(gap)

    def gap(self, name: str) -> float:
        return float(np.mean(self.gaps[name]))

    def gain(self, name: str, even: str) -> str:
        found = summary(Gaps(np.array(self.gaps[even]), np.array(self.gaps[name])), 0)
        return "{:+.0f}% ({:+.0f} to {:+.0f})".format(
            found["gap_reduction_percent"], *found["interval"]
        )

    def matching(self, name: str, even: str) -> str:
        """From a power law through the even split's gaps at its multiples."""
        gaps = [self.gap(even), *(self.gap(f"{even} x{multiple}") for multiple in _MULTIPLES)]
        slope = np.polyfit(np.log([1, *_MULTIPLES]), np.log(gaps), 1)[0]
        return f"{(self.gap(name) / gaps[0]) ** (1 / slope):.2f}x"

    def calibration(self, name: str, even: str) -> str:
        return f"{np.mean(self.expected[name]):+.3f}% / {self.gap(even) - self.gap(name):+.3f}%"


def by_samples(
    solver: Solver, multiple: float, batch: Batch, seed: int, **options: Any
) -> Response:
    return solver.solve(
        batch, sample_budget=round(multiple * SAMPLES * len(batch)), seed=seed, **options
    )


def even_arms(arm: Callable[..., Response], name: str) -> dict[str, Arm]:
    names = {1: name} | {multiple: f"{name} x{multiple}" for multiple in _MULTIPLES}
    return {
        label: partial(arm, multiple, allocation=Allocation.EVEN)
        for multiple, label in names.items()
    }


def trial_command(batches: int, seeds: int) -> Callable[[Callable[..., None]], click.Command]:
    return lambda function: click.command()(
        click.option("--batches", default=batches)(
            click.option("--seeds", default=seeds, help="For each batch.")(seed_option(function))
        )
    )
