"""Writes routes as CSV, GeoJSON, and TSPLIB's and CVRPLIB's solution files."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from typing import Any

from apportion.formats.stop_list import ClockedRouting
from apportion.instances import Instance, Routing, VehicleRouting
from apportion.messages import Result, Status
from apportion.places import LatLng, Points

Answers = Sequence[tuple[Instance, Result]]
_COLUMNS = (
    *("instance", "status", "route", "order", "stop", "name"),
    *("latitude", "longitude", "x", "y", "arrival", "note"),
)
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


def to_csv(answers: Answers) -> str:
    """It starts with a byte-order mark, without which Excel does not read it as UTF-8."""
    (text := io.StringIO()).write("\ufeff")
    writer = csv.DictWriter(text, _COLUMNS)
    writer.writeheader()
    for answer in answers:
        writer.writerows(
            {key: _inert(value) for key, value in visit.items()} for visit in _visits(*answer)
        )
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that looks like a formula."""
    return (
        f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA) else value
    )


def _visits(instance: Instance, result: Result) -> Iterator[dict[str, Any]]:
    """A record for each stop, visited or not, or else one for what went wrong."""
    about = {"instance": result.id, "status": "visited"}
    if result.status != Status.SOLVED:
        yield about | {"status": result.status.name.lower(), "note": result.message}
    for item in result.items:
        yield about | {"status": "chosen", "stop": item}
    if not isinstance(instance, Routing):
        return
    for number, route in enumerate(result.routes, 1):
        for order, stop in enumerate(route.stops):
            arrival = (
                {"arrival": _time(instance, route.arrival_times[order])}
                if route.arrival_times
                else {}
            )
            yield about | {"route": number, "order": order} | _stop(instance, stop) | arrival
    for order, stop in enumerate(result.reserve_stops):
        yield about | {"status": "reserve", "order": order} | _stop(instance, stop)
    for group in result.skipped:
        why = {"status": "skipped", "note": group.reason.name.lower()}
        yield from (about | why | _stop(instance, stop) for stop in group.stops)


def _stop(instance: Routing, stop: int) -> dict[str, Any]:
    record: dict[str, Any] = {
        "stop": stop,
        "name": instance.stop_ids[stop] if instance.stop_ids else "",
    }
    names = {LatLng: ("latitude", "longitude"), Points: ("x", "y")}.get(type(instance.places), ())
    return record | {name: float(getattr(instance.places, name)[stop]) for name in names}


def _time(instance: Routing, length: float) -> float | str:
    if not isinstance(instance, ClockedRouting):
        return length
    return "{:02}:{:02}".format(*divmod(round(length / instance.per_minute), 60))


def to_geojson(answers: Answers) -> str:
    """A line for each route, and a point for each visit and each skipped stop."""
    features = []
    for instance, result in answers:
        lines: dict[int | None, list[list[float]]] = {}
        for visit in _visits(instance, result):
            place = [visit.pop(name) for name in ("longitude", "latitude") if name in visit]
            lines.setdefault(visit.get("route"), []).append(place)
            features.append(_feature("Point", place, visit))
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
