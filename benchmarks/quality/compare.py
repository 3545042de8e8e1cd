"""Gap against time on one core, beside the peers."""

from functools import partial
from pathlib import Path

import click

from apportion_server import Solver
from benchmarks.common import (
    data_argument,
    header,
    random_set,
    row,
    seed_option,
)
from benchmarks.peers.client import peers_for, running_peers
from benchmarks.quality.gap_against_time import (
    MILLISECONDS,
    MOST_REPEATS,
    Point,
    Run,
    measure,
    run_apportion,
    sets_option,
)

_COLOURS = {"Apportion": "C3", "fast-tsp": "C0", "PyVRP": "C2", "OR-Tools": "C7"}
_SLOW = {"PyVRP", "OR-Tools"}  # Their gaps are far larger than the noise of one run.


@click.command()
@data_argument
@sets_option
@seed_option
@click.option("--plot", type=click.Path(path_type=Path), default="docs/gap-against-time.png")
def compare(data: Path, names: tuple[str, ...], seed: int, plot: Path) -> None:
    """Apportion beside fast-tsp, PyVRP and OR-Tools, on the same instances and one core."""
    curves: dict[str, dict[str, list[Point]]] = {}
    header("Set", "Time given", "Apportion", "fast-tsp", "PyVRP", "OR-Tools")
    with Solver(workers=1, device="cpu") as solver, running_peers() as peers:
        for name in names or MILLISECONDS:
            dataset, curves[name] = random_set(data, name), {}
            runs: dict[str, Run] = {"Apportion": partial(run_apportion, solver)}
            runs |= {peer: partial(peers.run, peer) for peer in peers_for(dataset.instances[0])}
            for milliseconds in MILLISECONDS[name]:
                points = {
                    label: measure(
                        run, dataset, milliseconds, seed, 1 if label in _SLOW else MOST_REPEATS
                    )
                    for label, run in runs.items()
                    if (label, milliseconds) != ("OR-Tools", 1000)  # It has long stalled by then.
                }
                for label, point in points.items():
                    curves[name].setdefault(label, []).append(point)
                row(name, f"{milliseconds} ms", *(points.get(label, "") for label in _COLOURS))
    _draw(curves, plot)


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
