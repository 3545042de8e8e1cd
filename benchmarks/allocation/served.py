"""What allocation gains as it is served, on fresh batches."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any
from unittest import mock

import click
import numpy as np

from apportion import Allocation, Method, Response, Tsp
from apportion_models.prediction.sample_stats import SampleStats
from apportion_server import Solver
from apportion_server.allocation.learned import Learned
from apportion_server.engine.budget import Budget
from benchmarks.allocation.trial import Trial, by_samples, even_arms, trial_command
from benchmarks.allocation.workloads import WORKLOADS, Batch
from benchmarks.common import header, row, seed_option


@trial_command(batches=16, seeds=3)
@click.option(
    "--workload", "chosen", type=click.Choice([*WORKLOADS]), multiple=True, default=[*WORKLOADS]
)
@click.option("--method", type=click.Choice(Method, case_sensitive=False), default=Method.SEARCH)
def allocation(batches: int, seeds: int, seed: int, chosen: Sequence[str], method: Method) -> None:
    """The default, at 100 samples per instance and in the time that an even split takes."""
    header(
        "Workload", "Shared", "Even", "Default", "Gain", "Even budget to match", "Expected / real"
    )
    with Solver(device="cpu") as solver:
        sampled, seconds = partial(by_samples, solver, method=method), [0.0]

        def even(batch: Batch, seed: int) -> Response:
            response = sampled(1, batch, seed, allocation=Allocation.EVEN)
            seconds[0] = response.elapsed
            return response

        def timed(batch: Batch, seed: int, **options: Any) -> Response:
            return solver.solve(batch, time_limit=seconds[0], seed=seed, method=method, **options)

        arms = even_arms(sampled, "samples")
        arms["samples"], arms["default"] = even, partial(sampled, 1)
        arms["time"], arms["default in time"] = partial(timed, allocation=Allocation.EVEN), timed
        for name in chosen:
            trial = Trial(solver, name, arms, batches, seeds, seed)
            better = min("samples", "time", key=trial.gap)
            for shared, ours, rival, contract in (
                ("samples", "default", "samples", "samples"),
                ("time", "default in time", better, "time"),
            ):
                gaps = (
                    f"{trial.gap(rival):.3f}%" + f" by {rival}" * (shared == "time"),
                    f"{trial.gap(ours):.3f}%",
                )
                matching = trial.matching(ours, "samples")
                row(
                    name,
                    shared,
                    *gaps,
                    trial.gain(ours, rival),
                    matching,
                    trial.calibration(ours, contract),
                )


@click.command()
@seed_option
def allocation_time(seed: int) -> None:
    """The time that predicting and splitting take, on the default budget."""
    spent, rng = [0.0], np.random.default_rng(seed)

    def clocked(owner: type, name: str) -> Any:
        function = getattr(owner, name)

        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments)
            spent[0] += time.perf_counter() - started
            return result

        return mock.patch.object(owner, name, call)

    header("Instances", "Stops", "Request", "Allocation's share")
    with (
        Solver(device="cpu") as solver,
        clocked(Learned, "revise"),
        clocked(SampleStats, "after"),
        clocked(Budget, "of"),
    ):
        for count, stops in ((10, 100), (100, 100), (10_000, 20), (10_000, 100)):
            batch, spent[0] = [*map(Tsp, rng.random((count, stops, 2)))], 0.0
            seconds = [solver.solve(batch).elapsed for _ in range(max(300 // count, 1))]
            row(f"{count:,}", stops, f"{np.mean(seconds):.3f} s", f"{spent[0] / sum(seconds):.2%}")
