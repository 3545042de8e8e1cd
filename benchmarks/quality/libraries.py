"""Published instances and scores."""

import resource
from functools import partial
from itertools import product
from pathlib import Path

import click
import numpy as np

from apportion import Allocation
from apportion_server import Solver
from benchmarks.common import (
    data_argument,
    header,
    kool_orienteering,
    kool_prize_collecting,
    library,
    routes_of,
    row,
    seed_option,
)
from benchmarks.peers.client import running_peers
from benchmarks.quality.gap_against_time import measure, run_apportion

# Stops, instances, and the paper's mean objective and seconds on an RTX 5060 Ti.
_RWPO = (
    ("OP", 100, 10_000, 33.302, 25),
    ("OP", 500, 128, 83.493, 8),
    ("OP", 1000, 128, 121.273, 56),
    ("OP", 2000, 16, 175.372, 29),
    ("PCTSP", 100, 10_000, 5.974, 21),
)


@click.command()
@data_argument
@seed_option
def libraries(data: Path, seed: int) -> None:
    """TSPLIB, ATSP, OPLib and CVRPLIB's X set, one file a request."""
    header("Files", "Stops", "Time each", "Mean gap", "Worst", "Longest call", "Peak memory")
    with Solver(workers=2, device="cpu") as solver:
        for name, fewest, most, seconds in (
            ("tsplib", 1, 1100, 0.25),
            ("atsp", 1, 1100, 0.25),
            ("oplib", 1, 1100, 0.25),
            ("cvrplib/X", 1, 501, 1),
            ("tsplib", 1101, 10_000, 2),
            ("oplib", 1101, 10_000, 2),
            ("tsplib", 13_509, 13_509, 10),
        ):
            dataset = library(data, name.partition("/")[0], fewest, most, name.partition("/")[2])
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
@data_argument
@seed_option
def roads(data: Path, seed: int) -> None:
    """Vehicle routing on real roads, beside PyVRP, on one core."""
    header("Files", "Time each", "Apportion", "PyVRP")
    with Solver(workers=1, device="cpu") as solver, running_peers() as peers:
        runs = (
            partial(run_apportion, solver, allocation=Allocation.EVEN),
            partial(peers.run, "PyVRP"),
        )
        for name, seconds in product(("road_cvrp", "road_vrptw"), (1, 5)):
            dataset = library(data, name, 1, 1000)
            points = (measure(run, dataset, 1e3 * seconds, seed) for run in runs)
            row(f"{len(dataset.instances)} {name}", f"{seconds} s", *points)


@click.command()
@click.option("--share", "shares", multiple=True, default=(1.0, 0.5), help="Of the paper's time.")
@seed_option
def rwpo(shares: tuple[float, ...], seed: int) -> None:
    """The RWPO paper's test sets, each as one request."""
    header("Set", "RWPO on a GPU", *(f"Apportion, {share:g} of its time" for share in shares))
    with Solver(workers=2, device="cpu") as solver:
        for problem, n, count, objective, seconds in _RWPO:
            batch = kool_orienteering(n, count) if problem == "OP" else kool_prize_collecting()[0]
            cells = []
            for share in shares:
                response = solver.solve(batch, time_limit=share * seconds, seed=seed)
                mean = np.mean([result.objective for result in response.results])
                cells.append(f"{mean:.3f} in {response.elapsed:.1f} s")
            row(f"{count:,} {problem}{n}", f"{objective} in {seconds} s", *cells)
