"""Many small instances, and limits that are too short for them."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import click
import numpy as np

from apportion import Allocation, Orienteering, PrizeCollecting, Tsp, VehicleRouting
from apportion.instances import Routing
from apportion.places import Floats
from apportion_server import Solver
from benchmarks.common import header, median_seconds, row, seed_option

_LIMITS = 0.25, 1.0, 2.5
_COUNT, _JUDGED, _REFERENCE_SAMPLES = 2000, 400, 100


def _batches(rng: np.random.Generator) -> dict[str, Sequence[Routing]]:
    """As Kool, van Hoof and Welling generate them."""
    points, ones = rng.random((_COUNT, 101, 2)), np.arange(101) > 0
    far = np.linalg.norm(points - points[:, :1], axis=2)
    prizes = (1 + (99 * far / far.max(axis=1, keepdims=True)).astype(int)) / 100 * ones
    return {
        "TSP100": [Tsp(each[1:]) for each in points],
        "OP100": [Orienteering(*pair, 4.0) for pair in zip(points, prizes, strict=True)],
        "PCTSP100": [
            PrizeCollecting(each, rng.random(101) * 0.04 * ones, rng.random(101) * 0.12 * ones, 1.0)
            for each in points
        ],
        "CVRP100": [VehicleRouting(each, rng.integers(1, 10, 101) * ones, 50) for each in points],
    }


def _reference(solver: Solver, batch: Sequence[Routing]) -> Floats:
    judged = batch[:: len(batch) // _JUDGED]
    response = solver.solve(
        judged, sample_budget=_REFERENCE_SAMPLES * _JUDGED, allocation=Allocation.EVEN
    )
    return np.array([result.objective for result in response.results])


def _cell(solver: Solver, batch: Sequence[Routing], reference: Floats, **settings: Any) -> str:
    started = time.perf_counter()
    results = solver.solve(batch, **settings).results
    seconds = time.perf_counter() - started
    ratios = [each.objective for each in results[:: len(batch) // _JUDGED]] / reference
    gap = 100 * (ratios.mean() - 1) * (-1 if isinstance(batch[0], Orienteering) else 1)
    return f"{gap:.3g}% in {seconds:.3f} s"


@contextmanager
def _busy(processes: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(processes):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(process.kill)
        yield


@click.command()
@seed_option
def small(seed: int) -> None:
    """Thousands of small instances, by samples and under short limits, quiet and busy."""
    rng = np.random.default_rng(seed)
    with Solver(workers=1, device="cpu") as one, Solver(workers=2, device="cpu") as two:
        one.warm_up()
        two.warm_up()
        header("Measure", "Result")
        tours = [*map(Tsp, rng.random((10_000, 20, 2)))]
        reference = _reference(two, tours)
        for cores, solver in (("one core", one), ("two cores", two)):
            cell = _cell(solver, tours, reference, sample_budget=4 * len(tours))
            row(f"10,000 TSP20, four samples each, {cores}", cell)
        row("The same on the default budget, two cores", _cell(two, tours, reference))
        lone = partial(two.solve, [Tsp(rng.random((100, 2)))], sample_budget=4)
        row(
            "A lone TSP100, four samples",
            f"{median_seconds(lambda: [lone() for _ in range(1000)]):.2f} ms",
        )
        header("Batch", "Machine", *(f"{limit:g} s" for limit in _LIMITS))
        for name, batch in _batches(rng).items():
            cell_at = partial(_cell, two, batch, _reference(two, batch))
            row(name, "quiet", *(cell_at(time_limit=limit) for limit in _LIMITS))
            with _busy(2):
                row(name, "busy", *(cell_at(time_limit=limit) for limit in _LIMITS))
            if name == "OP100":
                row(
                    name,
                    "quiet, a third of the time",
                    *(cell_at(time_limit=limit / 3) for limit in _LIMITS),
                )
