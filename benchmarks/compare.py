"""Gap against time on one core: beside the peers, and with parts taken out."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from apportion import Allocation, Method
from apportion_server import Solver
from benchmarks.ablation import without
from benchmarks.common import (
    Dataset,
    Routes,
    data_argument,
    header,
    random_set,
    routes_of,
    row,
    seed_option,
)

MILLISECONDS = {
    "tsp100": (1.5, 3, 10),
    "tsp100c": (1.5, 3, 10),
    "tsp1000": (30, 125, 250, 500),
    "op100": (3, 10, 40, 80),
    "op500": (25, 100, 500),
    "pctsp100": (10, 50, 1000),
    "cvrp100": (10, 50, 1000),
}
_SECONDS_PER_POINT, _MOST_REPEATS = 4, 10
_LONGEST_POINT = 32  # Seconds. A point that would take longer uses the first instances only.
Run = Callable[[Dataset, float, int], tuple[list[Routes], float]]
"""From a set, seconds for each instance and a seed, to the routes and the seconds for all."""
sets_option = click.option("--set", "names", multiple=True, type=click.Choice([*MILLISECONDS]))


class Point(NamedTuple):
    milliseconds: float
    gap: float
    failed: float
    """The share of the answers that were infeasible, and are left out of the gap."""

    def __str__(self) -> str:
        failures = f", {self.failed:.0%} infeasible" if self.failed else ""
        return f"{self.gap:.3f}% in {self.milliseconds:.4g} ms{failures}"


def measure(
    run: Run, dataset: Dataset, milliseconds: float, seed: int, most: int = _MOST_REPEATS
) -> Point:
    count = min(len(dataset.instances), int(1e3 * _LONGEST_POINT / milliseconds))
    dataset = Dataset(dataset.instances[:count], dataset.references[:count])
    repeats = min(max(round(1e3 * _SECONDS_PER_POINT / milliseconds / count), 1), most)
    runs = [run(dataset, milliseconds / 1e3, seed + repeat) for repeat in range(repeats)]
    gaps = np.array([dataset.gaps(routes) for routes, _ in runs])
    taken = 1e3 * sum(seconds for _, seconds in runs) / repeats / count
    return Point(float(f"{taken:.3g}"), float(np.nanmean(gaps)), float(np.isnan(gaps).mean()))


def run_apportion(
    solver: Solver, dataset: Dataset, seconds: float, seed: int, **settings: Any
) -> tuple[list[Routes], float]:
    started, limit = time.perf_counter(), seconds * len(dataset.instances)
    response = solver.solve(dataset.instances, time_limit=limit, seed=seed, **settings)
    return routes_of(response), time.perf_counter() - started


def run_peer(peer: Any, dataset: Dataset, seconds: float, seed: int) -> tuple[list[Routes], float]:
    answers = [peer(instance, seconds, seed) for instance in dataset.instances]
    return [route for route, _ in answers], sum(seconds for _, seconds in answers)


@click.command()
@data_argument
@sets_option
@seed_option
@click.option("--plot", type=click.Path(path_type=Path), default="docs/gap-against-time.png")
def compare(data: Path, names: tuple[str, ...], seed: int, plot: Path) -> None:
    """Apportion beside fast-tsp, PyVRP and OR-Tools, on the same instances and one core."""
    from benchmarks.peers import peers_for

    curves: dict[str, dict[str, list[Point]]] = {}
    header("Set", "Time given", "Apportion", "fast-tsp", "PyVRP", "OR-Tools")
    with Solver(workers=1, device="cpu") as solver:
        for name in names or MILLISECONDS:
            dataset, curves[name] = random_set(data, name), {}
            runs: dict[str, Run] = {"Apportion": partial(run_apportion, solver)}
            runs |= {k: partial(run_peer, v) for k, v in peers_for(dataset.instances[0]).items()}
            for milliseconds in MILLISECONDS[name]:
                points = {
                    label: measure(
                        run, dataset, milliseconds, seed, 1 if label in _SLOW else _MOST_REPEATS
                    )
                    for label, run in runs.items()
                    if (label, milliseconds) != ("OR-Tools", 1000)  # It has long stalled by then.
                }
                for label, point in points.items():
                    curves[name].setdefault(label, []).append(point)
                row(name, f"{milliseconds} ms", *(points.get(label, "") for label in _COLOURS))
    _draw(curves, plot)


_COLOURS = {"Apportion": "C3", "fast-tsp": "C0", "PyVRP": "C2", "OR-Tools": "C7"}
_SLOW = {"PyVRP", "OR-Tools"}  # Their gaps are far larger than the noise of one run.


def _draw(curves: dict[str, dict[str, list[Point]]], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullFormatter

    figure = Figure(figsize=(12, 6), layout="constrained")
    panels = figure.subplots(2, 4, sharey=True).ravel()
    for axes in panels[len(curves) :]:
        axes.set_visible(False)
    for axes, (name, lines) in zip(panels, curves.items(), strict=False):
        for label, points in lines.items():
            times, gaps, _ = zip(*points, strict=True)
            axes.plot(times, gaps, "o-", color=_COLOURS[label], label=label)
        axes.set(title=name, xscale="log", xlabel="core ms per instance")
        axes.set_yscale("symlog", linthresh=0.01, linscale=0.5)
        axes.set_xticks(MILLISECONDS[name], map(str, MILLISECONDS[name]))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
    figure.supylabel("gap to the best known, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=90)


@click.command()
@data_argument
@sets_option
@seed_option
def ablate(data: Path, names: tuple[str, ...], seed: int) -> None:
    """The gap at equal time with no policy, no tilt, no search, and no learned allocation."""
    variants: dict[str, dict[str, Any]] = {"nothing": {}, "policy": {}, "tilt": {}}
    variants |= {"search": {"method": Method.TILTED}, "allocation": {"allocation": Allocation.EVEN}}
    header("Set", "Time", "Whole", *(f"No {part}" for part in list(variants)[1:]))
    with Solver(workers=1, device="cpu") as solver:
        for name in names or MILLISECONDS:
            dataset, gaps = random_set(data, name), []
            milliseconds = MILLISECONDS[name][1]
            for part, settings in variants.items():
                with without(part):
                    run = partial(run_apportion, solver, **settings)
                    gaps.append(f"{measure(run, dataset, milliseconds, seed).gap:.3f}%")
            row(name, f"{milliseconds} ms", *gaps)
