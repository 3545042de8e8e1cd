"""Fleets beside PyVRP and VROOM, on one core."""

import csv
import math
import resource
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from apportion import Dispatch, LatLng, Order, Stop, Vehicle, VehicleRouting, read_instance
from apportion.places import Floats
from apportion_models.routing.fleet.textbook.exact import optimal_fleet
from apportion_models.routing.fleet.textbook.problem import TextbookView
from apportion_server import Solver
from apportion_training.routing.days import PLAIN, random_day
from benchmarks.common import data_argument, header, library, routes_of, row, seed_option
from benchmarks.peers.client import running_peers
from benchmarks.peers.days import Score, as_dispatch, run_peer, score_of

_FOR_VROOM = ("solomon", "gehring_homberger", "mixed_fleet", "li_lim")
"""It cannot state the others' durations, releases or prizes."""
_SETS = (*_FOR_VROOM, "multi_depot", "site_dependent", "multi_trip", "prize_collecting")
_VROOM_LEVELS = (
    0,
    3,
)  # It shares its time among more searches at a higher level. The better one counts.
_RICH = replace(PLAIN, windows=1, several_windows=1, breaks=1, skills=1, two_loads=1)


def _ours(solver: Solver, instance: Any, seconds: float, seed: int) -> Score:
    response = solver.solve([instance], time_limit=seconds, seed=seed)
    return score_of(as_dispatch(instance), response.results[0], response.elapsed)


def _summary(scores: Sequence[Score], known: Sequence[dict[str, str]]) -> tuple[int, float, str]:
    """The instances that failed, a figure to compare by, and both in words."""
    pairs = [
        (s, k) for s, k in zip(scores, known, strict=True) if s.objective >= 0 and not s.missed
    ]
    failed, figure = len(scores) - len(pairs), math.inf
    text = ""
    if pairs and "vehicles" in known[0]:
        figure = sum(s.routes - int(k["vehicles"]) for s, k in pairs)
        text = f"{figure:+} vehicles on {sum(int(k['vehicles']) for _, k in pairs)}"
    elif pairs:
        figure = float(
            np.mean([100 * (s.objective / float(k["best_known"]) - 1) for s, k in pairs])
        )
        text = f"{figure:.2f}%"
    longest = max(each.seconds for each in scores)
    return failed, figure, f"{text}{f', {failed} failed' * bool(failed)} ({longest:.1f} s)"


@click.command()
@data_argument
@click.option("--set", "names", multiple=True, type=click.Choice(_SETS), default=_SETS)
@seed_option
def fleets(data: Path, names: tuple[str, ...], seed: int) -> None:
    """The published sets: the mean gap of the instances solved, and the longest time taken."""
    header("Set", "Time", "Apportion", "PyVRP", "VROOM")
    with Solver(workers=1, device="cpu") as solver, running_peers() as peers:
        for name in names:
            with (data / "fleets" / name / "best_known.csv").open() as file:
                known = [*csv.DictReader(file)]
            batch = [
                read_instance(next((data / "fleets" / name).glob(f"{k['name']}.*"))) for k in known
            ]
            days = [*map(as_dispatch, batch)]
            for seconds in (1, 5):
                levels = [f"VROOM {level}" for level in _VROOM_LEVELS if name in _FOR_VROOM]
                ours = _summary([_ours(solver, each, seconds, seed) for each in batch], known)
                pyvrp, *vroom = (
                    _summary([run_peer(peers, peer, day, seconds, seed) for day in days], known)
                    for peer in ("PyVRP on a day", *levels)
                )
                row(name, f"{seconds} s", ours[2], pyvrp[2], min(vroom)[2] if vroom else "")


@click.command()
@seed_option
def days(seed: int) -> None:
    """Generated days with breaks, skills, two loads and several windows, in a tenth of the time
    that VROOM takes at its highest level."""
    header("Orders", "VROOM's time", "Our cost against its", "Worst", "Left out: ours, VROOM's")
    with Solver(workers=1, device="cpu") as solver, running_peers() as peers:
        for n, count in ((50, 8), (100, 6)):
            batch = [
                random_day(np.random.default_rng([seed, n, k]), n, _RICH) for k in range(count)
            ]
            theirs = [run_peer(peers, "VROOM 5", day, math.inf, seed) for day in batch]
            ours = [
                _ours(solver, day, s.seconds / 10, seed)
                for day, s in zip(batch, theirs, strict=True)
            ]
            changes = [
                100 * (a.objective / b.objective - 1) for a, b in zip(ours, theirs, strict=True)
            ]
            missed = ", ".join(
                str(sum(each.missed for each in scores)) for scores in (ours, theirs)
            )
            seconds = np.mean([each.seconds for each in theirs])
            row(
                f"{count} of {n}",
                f"{seconds:.1f} s",
                f"{np.mean(changes):+.2f}%",
                f"{max(changes):+.2f}%",
                missed,
            )


def _city(rng: np.random.Generator) -> Dispatch:
    """10,000 orders with windows, and 300 vans at 10 depots."""
    places = LatLng(rng.normal(52.5, 0.1, 10_010), rng.normal(13.4, 0.16, 10_010))
    vans = [
        Vehicle(
            f"van-{d}", count=30, start=d, end=d, capacity=[450], shift=(25_200, 68_400), speed=9
        )
        for d in range(10)
    ]
    orders = [
        Order(
            str(place),
            load=[int(rng.integers(1, 20))],
            delivery=Stop(place, 180, [(opens, opens + 14_400)]),
        )
        for place, opens in enumerate((3600 * rng.integers(8, 15, 10_000)).tolist(), 10)
    ]
    return Dispatch(places, vans, orders)


def _half_days(rng: np.random.Generator) -> VehicleRouting:
    opens, is_stop = 4.0 * rng.integers(2, size=15), np.arange(15) > 0
    times: dict[str, Floats] = {
        "window_starts": opens * is_stop,
        "window_ends": np.where(is_stop, opens + 4, 10),
        "service_times": 0.2 * is_stop,
    }
    return VehicleRouting(rng.random((15, 2)), rng.integers(1, 10, 15) * is_stop, 30, **times)  # type: ignore[arg-type]


@click.command("fleet-sizes")
@data_argument
@seed_option
def fleet_sizes(data: Path, seed: int) -> None:
    """From 15 stops to 10,000."""
    header("Work", "Result")
    rng, view = np.random.default_rng(seed), TextbookView()
    with Solver(workers=1, device="cpu") as solver:
        solver.solve([random_day(rng, 20)])
        city, started = _city(rng), time.perf_counter()
        (result,) = solver.solve([city], time_limit=10, seed=seed).results
        took, peak = (
            time.perf_counter() - started,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        outcome = f"{len(result.unassigned)} left out, in {took:.1f} s and {peak // 1024} MB"
        row("10,000 orders and 300 vans, 10 s", outcome)
        small = [_half_days(rng) for _ in range(100)]
        optima = view.results(small, [optimal_fleet(*view.measure(each)) for each in small])
        found = [solver.solve([each], seed=seed).results[0] for each in small]
        hits = sum(
            a.objective <= b.objective * (1 + 1e-9) for a, b in zip(found, optima, strict=True)
        )
        row("15 stops with half-day windows, on defaults", f"{hits} of 100 optimal")
        for name, prefix in (("cvrplib", "X"), ("fleets/cvrp_xxl", "")):
            files = library(data, name, 1, 20_000, prefix)
            answers = [
                routes_of(solver.solve([i], time_limit=10, seed=seed))[0] for i in files.instances
            ]
            gaps = files.gaps(answers)
            row(f"{len(gaps)} {name}, 10 s each", f"{gaps.mean():.2f}%, at worst {gaps.max():.2f}%")
