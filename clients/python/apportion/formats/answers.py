"""Writes routes as CSV, GeoJSON, and TSPLIB's and CVRPLIB's solution files."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from apportion.instances import Instance, Routing, VehicleRouting
from apportion.messages import Result, Status

Answers = Sequence[tuple[Instance, Result]]
_COORDINATES = ("latitude", "longitude", "x", "y")
# Where a formula could begin: at the start of a cell, or after what a spreadsheet in another locale
# takes for the end of one. Some also run the full-width signs (OWASP, "CSV Injection").
_FORMULA = re.compile(
    r"""(?:^|(?<=[,;|\t\r\n]))(?=(?:[^\S\t\r\n]|")*+[-=+@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])"""
)


class Visit(NamedTuple):
    """A row of the output."""

    instance: str
    status: str
    route: int | None = None
    order: int | None = None
    stop: int | None = None
    name: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    x: float | None = None
    y: float | None = None
    arrival: float | str | None = None
    note: str | None = None


def to_csv(answers: Answers) -> str:
    """It starts with a byte-order mark, without which Excel does not read it as UTF-8."""
    (text := io.StringIO()).write("\ufeff")
    writer = csv.writer(text)
    writer.writerow(Visit._fields)
    for answer in answers:
        writer.writerows(_visits(*answer, _inert))
    return text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet would run text that looks like a formula."""
    return _FORMULA.sub("'", text)


def _visits(instance: Instance, result: Result, quote: Callable[[str], str]) -> Iterator[Visit]:
    """One for each stop, visited or not, or else one for what went wrong. All of the caller's text
    goes through `quote`."""
    id = quote(result.id)
    if result.status != Status.SOLVED:
        yield Visit(id, result.status.name.lower(), note=quote(result.message))
        return
    note = quote(result.message) or None
    yield from (Visit(id, "chosen", stop=item, note=note) for item in result.items)
    if not isinstance(instance, Routing):
        return
    stops = _stops(instance, quote)
    for number, route in enumerate(result.routes, 1):
        arrivals = [_time(instance, length) for length in route.arrival_times]
        for order, (stop, arrival) in enumerate(zip_longest(route.stops, arrivals)):
            yield Visit._make((id, "visited", number, order, *stops[stop], arrival, None))
    for order, stop in enumerate(result.reserve_stops):
        yield Visit(id, "reserve", None, order, *stops[stop])
    for group in result.skipped:
        why = group.reason.name.lower()
        for stop in group.stops:
            yield Visit._make((id, "skipped", None, None, *stops[stop], None, why))


def _stops(instance: Routing, quote: Callable[[str], str]) -> list[tuple[Any, ...]]:
    """Each stop's part of a visit, from `stop` to `y`."""
    n, places = len(instance.places), vars(instance.places)
    columns = [places[name].tolist() if name in places else [None] * n for name in _COORDINATES]
    return [*zip(range(n), map(quote, instance.stop_ids or [""] * n), *columns, strict=True)]


def _time(instance: Routing, length: float) -> float | str:
    if not (per_minute := instance.source and instance.source.length_per_minute):
        return length
    return "{:02}:{:02}".format(*divmod(round(length / per_minute), 60))


def to_geojson(answers: Answers) -> str:
    """A line for each route, and a point for each visit and each skipped stop."""
    features = []
    for instance, result in answers:
        lines: dict[int | None, list[list[float]]] = {}
        for visit in _visits(instance, result, str):
            about = {name: value for name, value in visit._asdict().items() if value is not None}
            place = [about.pop(name) for name in ("longitude", "latitude") if name in about]
            lines.setdefault(visit.route, []).append(place)
            features.append(_feature("Point", place, about))
        for number, route in enumerate(result.routes, 1):
            about = {
                "instance": result.id,
                "route": number,
                "length": route.length,
                "load": route.load,
            }
            features.append(
                _feature("LineString", lines[number] * (1 + (len(route.stops) == 1)), about)
            )
    # With no <, the file is also safe inside a page's script.
    return json.dumps({"type": "FeatureCollection", "features": features}).replace("<", "\\u003c")


def _feature(kind: str, coordinates: Sequence[Any], properties: dict[str, Any]) -> dict[str, Any]:
    geometry = {"type": kind, "coordinates": coordinates} if coordinates else None
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def to_tour(instance: Instance, result: Result) -> str:
    """TSPLIB's, whose stops count from 1."""
    stops = [stop + 1 for stop in dict.fromkeys(result.routes[0].stops)]
    name = result.id if result.id.isprintable() else ascii(result.id)
    head = [f"NAME : {name}", f"COMMENT : Objective = {result.objective:.15g}", "TYPE : TOUR"]
    lines = [*head, f"DIMENSION : {len(stops)}", "TOUR_SECTION", *stops, -1, "EOF"]
    return "".join(f"{line}\n" for line in lines)


def to_solution(instance: Instance, result: Result) -> str:
    """CVRPLIB's, which leaves out the depot, stop 0."""
    end = instance.end if isinstance(instance, VehicleRouting) else 0
    routes = (
        " ".join(str(stop) for stop in route.stops if stop not in (0, end))
        for route in result.routes
    )
    lines = [f"Route #{number}: {route}\n" for number, route in enumerate(routes, 1)]
    return "".join([*lines, f"Cost {result.objective:.15g}\n"])
