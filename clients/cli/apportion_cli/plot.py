"""Draws a batch's routes, and where its budget went."""

import io
import math
import warnings

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from apportion import Dispatch, LatLng, Matrix, Request, Response, Result
from apportion.instances import Routing
from apportion_cli.report import label, objective

_MOST_MAPS, _MOST_BARS, _ACROSS = 12, 24, 3
_PROBE, _REST, _SKIPPED = "#9db7d5", "#1f5fa8", "#b5b5b5"


def draw(request: Request, response: Response, format: str) -> bytes:
    """A large batch shows the instances that got most. A matrix has no map."""
    results = response.results
    ranked = sorted(range(len(results)), key=lambda index: -results[index].samples_used)
    maps = [
        (index, instance)
        for index in ranked
        if isinstance(instance := request.instances[index], Routing | Dispatch)
        and not isinstance(instance.places, Matrix)
        and results[index].status.has_answer
    ][:_MOST_MAPS]
    across = min(len(maps), _ACROSS) or 1
    down, side = math.ceil(len(maps) / across), 10 / max(across, 1.4)
    heights = [0.85 * side * down + 0.01, 1.1 + 0.2 * min(len(results), _MOST_BARS)]
    # A caller's text is never read as mathematics, and may have letters that the font lacks.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(10, sum(heights)), layout="constrained")
        parts = figure.add_gridspec(2, height_ratios=heights)
        upper, lower = (figure.add_subfigure(parts[row]) for row in (0, 1))
        for place, (index, instance) in enumerate(maps, 1):
            _map(upper.add_subplot(down, across, place), index, instance, results[index])
        _budget(lower, response, ranked[:_MOST_BARS])
        figure.savefig(picture := io.BytesIO(), format=format, dpi=100)
    return picture.getvalue()


def _map(axes: Axes, index: int, instance: Routing | Dispatch, result: Result) -> None:
    places = instance.places
    assert not isinstance(places, Matrix)
    if isinstance(places, LatLng):  # Measured from the depot, so that a map may cross 180°.
        east = (places.longitude - places.longitude[0] + 180) % 360 - 180
        x, y = east * math.cos(math.radians(places.latitude.mean())), places.latitude
    else:
        x, y = places.x, places.y
    dot = min(4, 40 / math.sqrt(len(x)))
    axes.plot(x, y, "o", color=_SKIPPED, markersize=dot)
    for route in result.routes:
        stops = np.array(route.stops)
        axes.plot(x[stops], y[stops], "o-", markersize=dot, linewidth=min(1.2, dot))
    depots = [0]
    if isinstance(instance, Dispatch):
        depots = [each.start for each in instance.vehicles if each.start is not None]
    axes.plot(x[depots], y[depots], "ks", markersize=7)
    problem = instance.problem.replace("_", " ")
    title = f"{label(index, result)[:40]}\n{problem}, {objective(instance, result)}"
    axes.set_title(title, fontsize=10)
    axes.set_aspect("equal", "datalim")
    axes.set(xticks=[], yticks=[])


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
