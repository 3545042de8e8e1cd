"""Job shops, against CP-SAT and a plain tabu search."""

import runpy
import time
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

from apportion import Allocation, JobShop, Method
from apportion.places import Floats
from apportion_models.job_shop.verify import verify_schedule
from apportion_models.registry import PROBLEMS
from apportion_server import Solver
from benchmarks.common import (
    data_argument,
    header,
    mean_gap,
    objectives_of,
    row,
    seed_option,
    with_references,
)
from benchmarks.peers.client import running_peers

_SETS = {"Taillard": "ta", "DMU": "dmu", "Lawrence": "la"}
_ROLLOUTS = 512


def _plain(shop: JobShop) -> SimpleNamespace:
    machines, durations = (
        np.array([job[field] for job in shop.jobs], np.int64) for field in (0, 1)
    )
    hint = (
        PROBLEMS[shop.problem].construct([shop])[0].answer.astype(np.int64).reshape(machines.shape)
    )
    return SimpleNamespace(machines=machines, durations=durations, hint=hint)


def _gap(shops: list[JobShop], references: Floats, schedules: list[Any]) -> str:
    makespans = map(verify_schedule, shops, map(np.ravel, schedules), strict=True)
    return f"{mean_gap([*makespans], references):.2f}%"


@click.command("job-shop")
@data_argument
@seed_option
@click.option("--set", "names", multiple=True, type=click.Choice([*_SETS]))
@click.option("--seconds", multiple=True, default=(0.1, 1.0), help="For each instance.")
@click.option("--peers/--no-peers", "has_peers", default=True)
@click.option(
    "--baseline",
    type=click.Path(exists=True, dir_okay=False),
    help="A Python file whose solve(machines, durations, seconds) returns the starts.",
)
def job_shop(
    data: Path,
    seed: int,
    names: tuple[str, ...],
    seconds: tuple[float, ...],
    has_peers: bool,
    baseline: str | None,
) -> None:
    """Each set as one batch on one core. Every peer's schedule is verified."""
    solve = runpy.run_path(baseline)["solve"] if baseline else None
    header(
        "Set",
        "Seconds each",
        "Apportion",
        "Took",
        "Proven optimal",
        *["Tabu search", "Took"] * bool(solve),
        *["CP-SAT"] * has_peers,
    )
    with Solver(workers=1, device="cpu") as solver, running_peers() as peers:
        for name, each in product(names or _SETS, seconds):
            shops, references = with_references(data / "jobshop", _SETS[name])
            response, plain = (
                solver.solve(shops, time_limit=each * len(shops), seed=seed),
                [*map(_plain, shops)],
            )
            proven = sum(result.bound == result.objective for result in response.results)
            cells = [
                f"{mean_gap(objectives_of(response), references):.2f}%",
                f"{response.elapsed:.1f} s",
                f"{proven} of {len(shops)}",
            ]

            if solve:
                solve(plain[0].machines, plain[0].durations, 0.01)
                started = time.monotonic()
                cells.append(
                    _gap(
                        shops,
                        references,
                        [solve(shop.machines, shop.durations, each) for shop in plain],
                    )
                )
                cells.append(f"{time.monotonic() - started:.1f} s")
            if has_peers:
                cells.append(
                    _gap(
                        shops,
                        references,
                        [peers.call("CP-SAT", shop, each, seed)[0] for shop in plain],
                    )
                )
            row(name, each, *cells)


@click.command("job-shop-rollouts")
@data_argument
@seed_option
def job_shop_rollouts(data: Path, seed: int) -> None:
    """The best of 512 rollouts on Taillard's instances, with no search, on one core."""
    shops, references = with_references(data / "jobshop", "ta")
    shapes = [f"{len(shop.jobs)}x{len(shop.jobs[0].machines)}" for shop in shops]
    header("Method", *(sizes := [*dict.fromkeys(shapes)]), "Mean")
    with Solver(workers=1, device="cpu") as solver:
        for method in (Method.POLICY, Method.TILTED):
            runs = [
                solver.solve(
                    [shop],
                    sample_budget=_ROLLOUTS,
                    method=method,
                    seed=seed,
                    allocation=Allocation.EVEN,
                )
                for shop in shops
            ]
            gaps = 100 * (np.concatenate([*map(objectives_of, runs)]) / references - 1)
            seconds, of_size = (
                np.array([run.elapsed for run in runs]),
                [np.equal(shapes, size) for size in sizes],
            )
            cells = (
                f"{gaps[some].mean():.1f}%, {1000 * seconds[some].mean():.0f} ms"
                for some in of_size
            )
            row(method.name.lower(), *cells, f"{gaps.mean():.2f}%")
