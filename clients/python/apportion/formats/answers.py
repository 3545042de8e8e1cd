"""Writes routes as CSV, GeoJSON, and TSPLIB's and CVRPLIB's solution files."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from apportion.dispatch import Dispatch
from apportion.instances import Instance, Routing, VehicleRouting
from apportion.messages import Result, Route, Visit, VisitKind

Answers = Sequence[tuple[Instance, Result]]
_COORDINATES = ("latitude", "longitude", "x", "y")
# Where a formula could begin: at the start of a cell, or after what a spreadsheet in another locale
# takes for the end of one. Some also run the full-width signs (OWASP, "CSV Injection").
_FORMULA = re.compile(
    r"""(?:^|(?<=[,;|\t\r\n]))(?=(?:[^\S\t\r\n]|")*+[-=+@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])"""
)


class Row(NamedTuple):
    """Of the output."""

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
    vehicle: str | None = None
    """This and the rest are only of a dispatch, whose `stop` is a place and `name` an order."""
    kind: str | None = None
    start: float | None = None
    departure: float | None = None
    load: str | None = None
    lateness: float | None = None


def to_csv(answers: Answers) -> str:
    """It starts with a byte-order mark, without which Excel does not read it as UTF-8."""
    (text := io.StringIO()).write("\ufeff")
    writer = csv.writer(text)
    has_dispatch = any(isinstance(instance, Dispatch) for instance, _ in answers)
    width = None if has_dispatch else Row._fields.index("vehicle")
    writer.writerow(Row._fields[:width])
    for answer in answers:
        writer.writerows(row[:width] for row in _visits(*answer, _inert))
    return text.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet would run text that looks like a formula."""
    return _FORMULA.sub("'", text)


def _visits(instance: Instance, result: Result, quote: Callable[[str], str]) -> Iterator[Row]:
    """One for each stop, visited or not, or else one for what went wrong. All of the caller's text
    goes through `quote`."""
    id = quote(result.id)
    if not result.status.has_answer:
        yield Row(id, result.status.name.lower(), note=quote(result.message))
        return
    if isinstance(instance, Dispatch):
        yield from _timetables(instance, result, quote)
        return
    note = quote(result.message) or None
    yield from (Row(id, "chosen", stop=item, note=note) for item in result.items)
    if not isinstance(instance, Routing):
        return
    stops = _stops(instance, quote)
    for number, route in enumerate(result.routes, 1):
        arrivals = [_time(instance, length) for length in route.arrival_times]
        for order, (stop, arrival) in enumerate(zip_longest(route.stops, arrivals)):
            yield Row(id, "visited", number, order, *stops[stop])._replace(arrival=arrival)
    for order, stop in enumerate(result.reserve_stops):
        yield Row(id, "reserve", None, order, *stops[stop])
    for group in result.skipped:
        why = group.reason.name.lower()
        for stop in group.stops:
            yield Row(id, "skipped", None, None, *stops[stop])._replace(note=why)


def _timetables(instance: Dispatch, result: Result, quote: Callable[[str], str]) -> Iterator[Row]:
    id, places = quote(result.id), _stops(instance, quote)
    for number, route in enumerate(result.routes, 1):
        for order, visit in enumerate(route.visits):
            yield Row(id, "visited", number, order, *places[visit.place])._replace(
                name=quote(visit.order_id),
                arrival=visit.arrival,
                vehicle=quote(vehicle_of(route)),
                kind=visit.kind.name.lower(),
                start=visit.start,
                departure=visit.departure,
                load=" ".join(f"{amount:.15g}" for amount in visit.load),
                lateness=visit.lateness or None,
            )
    place_of = {order.id: order.stops[0].place for order in instance.orders}
    for order_id, reason, message in result.unassigned:
        yield Row(id, "unassigned", None, None, *places[place_of[order_id]])._replace(
            name=quote(order_id), note=quote(f"{reason.name.lower()}: {message}")
        )


def vehicle_of(route: Route) -> str:
    """People count its copies from 1."""
    return f"{route.vehicle_id} #{route.copy + 1}"


def visit_name(visit: Visit) -> str:
    if visit.kind == VisitKind.PICKUP:
        return f"pick up {visit.order_id}"
    return visit.order_id or visit.kind.name.lower()


def _stops(instance: Routing | Dispatch, quote: Callable[[str], str]) -> list[tuple[Any, ...]]:
    """Each stop's part of a visit, from `stop` to `y`."""
    n, places = len(instance.places), vars(instance.places)
    columns = [places[name].tolist() if name in places else [None] * n for name in _COORDINATES]
    return [
        *zip(
            range(n),
            map(quote, getattr(instance, "stop_ids", ()) or [""] * n),
            *columns,
            strict=True,
        )
    ]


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
            }
            about |= {"vehicle": vehicle_of(route)} if route.visits else {"load": route.load}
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
