"""Draws a batch's routes, sites and schedules, and where its budget went."""

import io
import math
import warnings

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure, SubFigure

from apportion import (
    Dispatch,
    FacilityLocation,
    Instance,
    JobShop,
    LatLng,
    Points,
    Request,
    Response,
    Result,
)
from apportion.instances import Routing
from apportion.places import Floats, Places
from apportion_cli.report import label, objective
from apportion_cli.terminal import printable

_MOST_MAPS, _MOST_BARS, _ACROSS = 12, 24, 3
_MOST_NAMES, _MOST_LINES = 30, 20_000  # On a chart; and from customers to their sites.
_PROBE, _REST, _SKIPPED = "#9db7d5", "#1f5fa8", "#b5b5b5"


def draw(request: Request, response: Response, format: str) -> bytes:
    """A large batch shows the instances that got most. A matrix has no map."""
    results = response.results
    ranked = sorted(range(len(results)), key=lambda index: -results[index].samples_used)
    maps = [
        (index, request.instances[index])
        for index in ranked
        if results[index].status.has_answer and _has_picture(request.instances[index])
    ][:_MOST_MAPS]
    across = min(len(maps), _ACROSS) or 1
    down, side = math.ceil(len(maps) / across), 10 / max(across, 1.4)
    has_bars = len(results) > 1 or not maps
    heights = [
        0.85 * side * down + 0.01,
        (1.1 + 0.2 * min(len(results), _MOST_BARS)) * has_bars + 0.01,
    ]
    # A caller's text is never read as mathematics, and may have letters that the font lacks.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(10, sum(heights)), layout="constrained")
        parts = figure.add_gridspec(2, height_ratios=heights)
        upper, lower = (figure.add_subfigure(parts[row]) for row in (0, 1))
        for place, (index, instance) in enumerate(maps, 1):
            _picture(upper.add_subplot(down, across, place), index, instance, results[index])
        if has_bars:
            _budget(lower, response, ranked[:_MOST_BARS])
        figure.savefig(picture := io.BytesIO(), format=format, dpi=100)
    return picture.getvalue()


def _has_picture(instance: Instance) -> bool:
    return isinstance(instance, JobShop) or any(
        isinstance(each, Points | LatLng) for each in vars(instance).values()
    )


def _picture(axes: Axes, index: int, instance: Instance, result: Result) -> None:
    problem = instance.problem.replace("_", " ")
    axes.set_title(
        f"{label(index, result)[:40]}\n{problem}, {objective(instance, result)}", fontsize=10
    )
    if isinstance(instance, JobShop):
        _gantt_chart(axes, instance, result)
        return
    if isinstance(instance, FacilityLocation):
        _sites(axes, instance, result)
    else:
        assert isinstance(instance, Routing | Dispatch)
        _routes(axes, instance, result)
    axes.set_aspect("equal", "datalim")
    axes.set(xticks=[], yticks=[])


def _flat(places: Places | None, around: Places | None) -> Floats:
    """[2, n]. Longitudes are measured from a place of `around`, so that a map may cross 180°."""
    if isinstance(places, LatLng) and isinstance(around, LatLng):
        east = (places.longitude - around.longitude[0] + 180) % 360 - 180
        return np.array([east * math.cos(math.radians(around.latitude.mean())), places.latitude])
    assert isinstance(places, Points)
    return np.array([places.x, places.y])


def _gantt_chart(axes: Axes, instance: JobShop, result: Result) -> None:
    """A row for each machine, and a colour for each job."""
    machines, durations, names = zip(*instance.jobs, strict=True)
    used, rows = np.unique(np.concatenate(machines), return_inverse=True)
    starts = np.concatenate([job.starts for job in result.schedule])
    ends, jobs = (
        starts + np.concatenate(durations),
        np.arange(len(names)).repeat([*map(len, machines)]),
    )
    corners = np.array(
        [[starts, starts, ends, ends], [rows - 0.4, rows + 0.4, rows + 0.4, rows - 0.4]]
    ).T
    colours = colormaps["tab20"]((2 * jobs + jobs // 10) % 20)
    axes.add_collection(
        PolyCollection(
            [*corners], facecolors=colours, edgecolors="white", linewidths=0.3 * (len(jobs) < 3000)
        )
    )
    axes.set(
        xlim=(0, result.objective or 1),
        ylim=(len(used) - 0.5, -0.5),
        xlabel="time",
        ylabel="machine",
    )
    shown = used[: len(used) * (len(used) <= _MOST_NAMES)]
    labels = instance.machine_ids
    axes.set_yticks(
        range(len(shown)), [printable(labels[m])[:20] if labels else m for m in shown], fontsize=8
    )
    for index in np.flatnonzero(ends > starts) if len(jobs) <= 2 * _MOST_NAMES else ():
        name = printable(names[jobs[index]])[:12] or str(jobs[index])
        turn = 90 * (ends[index] - starts[index] < 0.012 * len(name) * result.objective)
        axes.text(
            (starts[index] + ends[index]) / 2,
            rows[index],
            name,
            ha="center",
            va="center",
            fontsize=7,
            rotation=turn,
        )


def _sites(axes: Axes, instance: FacilityLocation, result: Result) -> None:
    customers, sites = (
        _flat(each, instance.customers) for each in (instance.customers, instance.site_places)
    )
    opened, assigned = np.array(result.open_sites), np.array(result.assigned_sites)
    colours, dot = (
        colormaps["tab10"](opened.searchsorted(assigned) % 10),
        min(4, 60 / math.sqrt(len(assigned))),
    )
    if len(assigned) <= _MOST_LINES:
        lines = np.stack([customers.T, sites.T[assigned]], axis=1)
        axes.add_collection(LineCollection([*lines], colors=colours, linewidths=dot / 8))
    if instance.sites is not None:
        axes.plot(*sites, "s", color=_SKIPPED, markersize=1.5 * dot, fillstyle="none")
    axes.scatter(customers[0], customers[1], s=dot**2, c=colours, linewidths=0)
    axes.plot(*sites[:, opened], "ks", markersize=min(7, 40 / math.sqrt(len(opened))))
    for site in opened if instance.site_labels and len(opened) <= _MOST_NAMES else ():
        axes.annotate(
            printable(instance.site_labels[site])[:20],
            (sites[0, site], sites[1, site]),
            (5, 5),
            textcoords="offset points",
            fontsize=8,
        )


def _routes(axes: Axes, instance: Routing | Dispatch, result: Result) -> None:
    x, y = _flat(instance.places, instance.places)
    dot = min(4, 40 / math.sqrt(len(x)))
    axes.plot(x, y, "o", color=_SKIPPED, markersize=dot)
    for route in result.routes:
        stops = np.array(route.stops)
        axes.plot(x[stops], y[stops], "o-", markersize=dot, linewidth=min(1.2, dot))
    depots = [0]
    if isinstance(instance, Dispatch):
        depots = [each.start for each in instance.vehicles if each.start is not None]
    axes.plot(x[depots], y[depots], "ks", markersize=7)


def _budget(figure: SubFigure, response: Response, shown: list[int]) -> None:
    axes, results = figure.subplots(), [response.results[index] for index in shown]
    places, sampled = range(len(shown)), sum(each.samples_used > 0 for each in response.results)
    axes.barh(places, [each.samples_used for each in results], color=_REST, label="after the probe")
    axes.barh(
        places,
        [each.probe.samples if each.probe else 0 for each in results],
        color=_PROBE,
        label="probe",
    )
    axes.axvline(
        response.samples_used / max(sampled, 1), color="black", linestyle="--", label="even split"
    )
    axes.set_yticks(
        places, [name[:30] for name in map(label, shown, results, strict=True)], fontsize=9
    )
    axes.invert_yaxis()
    part = f": the {len(shown)} of {len(response.results):,} that got most" * (
        len(shown) < len(response.results)
    )
    axes.set(title=f"Where the budget went{part}", xlabel="samples")
    axes.legend(loc="lower right", fontsize=9)
