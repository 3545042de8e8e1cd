"""How right the predicted gaps are, and what a target gap delivers. Every instance is fresh."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import click
import numpy as np
from numpy.random import Generator
from scipy import stats

from apportion import Allocation, Instance, Method, Orienteering, Response, VehicleRouting
from apportion.places import Floats
from apportion_models.registry import PROBLEMS
from apportion_server import Solver
from apportion_training import maps
from apportion_training.registry import TRAINABLE
from apportion_training.sources import log_uniform
from benchmarks.common import header, objectives_of, random_tours, row, seed_option

_PROBLEMS = (
    "tsp",
    "orienteering",
    "prize_collecting",
    "vehicle_routing",
    "job_shop",
    "facility_location",
)


def _real_gaps(batch: Sequence[Instance], runs: Sequence[Response]) -> Floats:
    """[runs, instances] in percent, from the best of them."""
    costs = np.array([*map(objectives_of, runs)]) * [
        -1 if PROBLEMS[each.problem].maximises else 1 for each in batch
    ]
    best = np.nanmin(costs, axis=0)
    return np.asarray(100 * (costs - best) / np.abs(best))


def _mixed(seed: int, count: int) -> list[Instance]:
    rng = np.random.default_rng([seed, 20])
    return [
        TRAINABLE[name].generator(rng, round(log_uniform(rng, 15, 400)))
        for name, _ in product(_PROBLEMS, range(count))
    ]


def _even(solver: Solver, batch: Sequence[Instance], samples: int, seed: int) -> Response:
    return solver.solve(
        batch, sample_budget=samples * len(batch), seed=seed, allocation=Allocation.EVEN
    )


@click.command()
@seed_option
@click.option("--count", default=20, help="Instances of each problem.")
def gaps(seed: int, count: int) -> None:
    """A mixed batch of 15 to 400 stops. Real gaps are from the best of all runs, and one of 3,000
    samples."""
    batch = _mixed(seed, count)
    with Solver(device="cpu") as solver:
        runs = {
            f"{each} samples": solver.solve(batch, sample_budget=each * len(batch))
            for each in (10, 100)
        }
        runs |= {
            f"{each} ms": solver.solve(batch, time_limit=each * len(batch) / 1000)
            for each in (2, 20)
        }
        runs |= {
            f"target {each}%": solver.solve(batch, target_gap_percent=each) for each in (1, 0.3)
        }
        runs |= {
            f"100 {way.name.lower()}": solver.solve(batch, method=way)
            for way in (Method.POLICY, Method.TILTED)
        }
        real = _real_gaps(batch, [*runs.values(), _even(solver, batch, 3000, seed)])
    header("Budget", "Took", "Expected", "Real", "Spearman", "Under the bound", "Equivalent budget")
    for (name, run), own in zip(runs.items(), real, strict=False):
        pairs = [
            (r.expected_gap_percent, r.likely_max_gap_percent)
            for r in run.results
            if r.status.has_answer
        ]
        (expected, bound), own = np.transpose(np.array(pairs, float)), own[~np.isnan(own)]
        row(
            *(name, f"{run.elapsed:.2f} s", f"{expected.mean():.2f}%", f"{own.mean():.2f}%"),
            *(
                f"{stats.spearmanr(expected, own).statistic:.2f}",
                f"{(own <= bound + 1e-9).mean():.0%}",
            ),
            f"{run.gain.equivalent_budget:.1f}",
        )


def _far_depot(rng: Generator) -> Orienteering:
    """The depot is 2 to 10 times the map's width away."""
    points = maps.random_points(rng, n := round(log_uniform(rng, 30, 400)))
    points[0] = 0.5 + rng.uniform(2, 10) * np.sin(
        rng.uniform(0, 2 * np.pi) + np.array([0, np.pi / 2])
    )
    there = np.median(np.linalg.norm(points[1:] - points[0], axis=1))
    return Orienteering(
        points,
        np.append(0, rng.integers(1, 101, n - 1)),
        2 * there + rng.uniform(0.05, 0.3) * n**0.5,
    )


def _fleet(rng: Generator, n: int) -> VehicleRouting:
    return VehicleRouting(maps.random_points(rng, n), np.append(0, rng.integers(1, 10, n - 1)), 60)


@click.command()
@seed_option
@click.option("--target", default=0.3)
@click.option("--reference", default=20.0, help="Seconds, of the run that gaps are from.")
def targets(seed: int, target: float, reference: float) -> None:
    """The default budget beside a target gap, where one number of samples fits worst."""
    rng = np.random.default_rng([seed, 21])
    batches: dict[str, Sequence[Instance]] = {
        "10,000 tours of 20 stops": random_tours(10_000, 20, seed),
        "100 of orienteering from a far depot": [_far_depot(rng) for _ in range(100)],
        **{f"A fleet of {n:,} stops": [_fleet(rng, n)] for n in (100, 400, 1000)},
    }
    header("Batch", "100 samples each", "Worst", f"Target {target}%", "Worst", "Expected")
    with Solver(device="cpu") as solver:
        for name, batch in batches.items():
            runs = [solver.solve(batch), solver.solve(batch, target_gap_percent=target)]
            longest = solver.solve(
                batch,
                time_limit=max(reference, 3 * runs[1].elapsed),
                seed=seed,
                allocation=Allocation.EVEN,
            )
            pairs = zip(runs, _real_gaps(batch, [*runs, longest]), strict=False)
            cells = (
                c
                for run, own in pairs
                for c in (f"{own.mean():.3f}% in {run.elapsed:.2f} s", f"{own.max():.1f}%")
            )
            row(
                name,
                *cells,
                f"{np.mean([r.expected_gap_percent or 0 for r in runs[1].results]):.3f}%",
            )


@click.command("equivalent-budget")
@seed_option
@click.option("--seeds", default=3)
def equivalent_budget(seed: int, seeds: int) -> None:
    """The reported one, beside the budget at which even splits really match the default."""
    batch, multiples = _mixed(seed, 20), (0.5, 1, 2, 4)
    header("Budget", "Reported", "Measured", "Its range over the seeds")
    with Solver(device="cpu") as solver:
        for name, field, each in (
            ("50 samples", "sample_budget", 50),
            ("8 ms", "time_limit", 0.008),
        ):
            reported, measured = [], []
            for own in range(seed, seed + seeds):
                runs = []
                for way, multiple in (
                    (Allocation.LEARNED, 1),
                    *product([Allocation.EVEN], multiples),
                ):
                    limit: dict[str, Any] = {field: type(each)(multiple * each * len(batch))}
                    runs.append(solver.solve(batch, seed=own, allocation=way, **limit))
                ours, *even = np.nanmean(_real_gaps(batch, runs), axis=1)
                reported.append(runs[0].gain.equivalent_budget or 1)
                measured.append(
                    2 ** np.interp(-ours, -np.minimum.accumulate(even), np.log2(multiples))
                )
            row(
                name,
                f"{np.mean(reported):.1f}",
                f"{stats.gmean(measured):.1f}",
                f"{min(measured):.1f} to {max(measured):.1f}",
            )
