"""Published instances and scores, on two cores."""

import resource
from pathlib import Path

import click
import numpy as np

from apportion_server import Solver
from benchmarks.common import (
    data_argument,
    header,
    kool_orienteering,
    library,
    routes_of,
    row,
    seed_option,
)

# Stops, instances, and the paper's mean prize and seconds on an RTX 5060 Ti.
_RWPO = (
    (100, 10_000, 33.302, 25),
    (500, 128, 83.493, 8),
    (1000, 128, 121.273, 56),
    (2000, 16, 175.372, 29),
)


@click.command()
@data_argument
@seed_option
def libraries(data: Path, seed: int) -> None:
    """TSPLIB, ATSP and OPLib, one file a request."""
    header("Files", "Stops", "Time each", "Mean gap", "Worst", "Longest call", "Peak memory")
    with Solver(workers=2) as solver:
        for name, fewest, most, seconds in (
            ("tsplib", 1, 1100, 0.25),
            ("atsp", 1, 1100, 0.25),
            ("oplib", 1, 1100, 0.25),
            ("tsplib", 1101, 10_000, 2),
            ("oplib", 1101, 10_000, 2),
            ("tsplib", 13_509, 13_509, 10),
        ):
            dataset = library(data, name, fewest, most)
            responses = [
                solver.solve([i], time_limit=seconds, seed=seed) for i in dataset.instances
            ]
            gaps = dataset.gaps([routes_of(response)[0] for response in responses])
            stops = [len(instance.places) for instance in dataset.instances]
            row(
                f"{len(gaps)} {name}",
                f"{min(stops):,} to {max(stops):,}",
                f"{seconds} s",
                f"{gaps.mean():.3f}%",
                f"{gaps.max():.2f}% ({dataset.instances[gaps.argmax()].id})",
                f"{max(response.elapsed for response in responses):.3f} s",
                f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB",
            )


@click.command()
@click.option("--share", "shares", multiple=True, default=(1.0, 0.5), help="Of the paper's time.")
@seed_option
def rwpo(shares: tuple[float, ...], seed: int) -> None:
    """The RWPO paper's four orienteering test sets, each as one request."""
    header(
        "Stops", "Instances", "RWPO on a GPU", *(f"Apportion, {s:g} of its time" for s in shares)
    )
    with Solver(workers=2) as solver:
        for n, count, prize, seconds in _RWPO:
            batch, cells = kool_orienteering(n, count), []
            for share in shares:
                response = solver.solve(batch, time_limit=share * seconds, seed=seed)
                mean = np.mean([result.objective for result in response.results])
                cells.append(f"{mean:.3f} in {response.elapsed:.1f} s")
            row(n, count, f"{prize} in {seconds} s", *cells)
