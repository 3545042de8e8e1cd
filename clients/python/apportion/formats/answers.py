"""Writes answers as CSV, GeoJSON, and TSPLIB's and CVRPLIB's solution files."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from operator import attrgetter
from typing import Any, NamedTuple

from apportion.dispatch import Dispatch
from apportion.facility_location import FacilityLocation
from apportion.instances import Instance, Routing, VehicleRouting
from apportion.job_shop import JobShop
from apportion.messages import Result, Route, Visit, VisitKind
from apportion.places import Places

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
    job: str | None = None
    """With `order`, `start` and the next two, of a job shop's operation."""
    machine: str | None = None
    end: float | None = None
    site: int | None = None
    """With the next, of facility location, whose `stop` and `name` are a customer's."""
    site_name: str | None = None


_OF_ROUTES = Row._fields[: Row._fields.index("vehicle")]
_COLUMNS: dict[str, tuple[str, ...]] = {
    Dispatch.problem: Row._fields[: Row._fields.index("job")],
    JobShop.problem: ("instance", "status", "job", "order", "machine", "start", "end", "note"),
    FacilityLocation.problem: (
        "instance",
        "status",
        "stop",
        "name",
        *_COORDINATES,
        "site",
        "site_name",
        "note",
    ),
}


def to_csv(answers: Answers) -> str:
    """It starts with a byte-order mark, without which Excel does not read it as UTF-8."""
    (text := io.StringIO()).write("\ufeff")
    writer = csv.writer(text)
    problems = {instance.problem for instance, _ in answers}
    used = {name for problem in problems for name in _COLUMNS.get(problem, _OF_ROUTES)}
    # A routing file's columns keep their places, whatever else is in the batch.
    order = _COLUMNS.get(problems.pop(), _OF_ROUTES) if len(problems) == 1 else Row._fields
    writer.writerow(names := [name for name in order if name in used])
    for answer in answers:
        writer.writerows(map(attrgetter(*names), _visits(*answer, _inert)))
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
    if isinstance(instance, JobShop):
        yield from _operations(instance, result, quote)
    if isinstance(instance, FacilityLocation):
        yield from _assignments(instance, result, quote)
    note = quote(result.message) or None
    yield from (Row(id, "chosen", stop=item, note=note) for item in result.items)
    if not isinstance(instance, Routing):
        return
    stops = _stops(len(instance.places), instance.places, instance.stop_ids, quote)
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
    id, places = quote(result.id), _stops(len(instance.places), instance.places, (), quote)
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


def _operations(instance: JobShop, result: Result, quote: Callable[[str], str]) -> Iterator[Row]:
    id, labels = quote(result.id), [*map(quote, instance.machine_ids)]
    for number, (job, (starts,)) in enumerate(zip(instance.jobs, result.schedule, strict=True)):
        name = quote(job.id) or str(number)
        for order, (machine, duration, start) in enumerate(zip(*job[:2], starts, strict=True)):
            where = labels[machine] if labels else str(machine)
            yield Row(
                id,
                "scheduled",
                order=order,
                job=name,
                machine=where,
                start=start,
                end=start + duration,
            )


def _assignments(
    instance: FacilityLocation, result: Result, quote: Callable[[str], str]
) -> Iterator[Row]:
    id, (n, m) = quote(result.id), instance.shape
    sites = _stops(m, instance.site_places, instance.site_labels, quote)
    for site in result.open_sites:
        yield Row(id, "open", None, None, None, None, *sites[site][2:])._replace(
            site=site, site_name=sites[site][1]
        )
    customers = _stops(n, instance.customers, instance.customer_ids, quote)
    for customer, site in zip(customers, result.assigned_sites, strict=True):
        yield Row(id, "served", None, None, *customer)._replace(site=site, site_name=sites[site][1])


def vehicle_of(route: Route) -> str:
    """People count its copies from 1."""
    return f"{route.vehicle_id} #{route.copy + 1}"


def visit_name(visit: Visit) -> str:
    if visit.kind == VisitKind.PICKUP:
        return f"pick up {visit.order_id}"
    return visit.order_id or visit.kind.name.lower()


def _stops(
    n: int, places: Places | None, labels: Sequence[str], quote: Callable[[str], str]
) -> list[tuple[Any, ...]]:
    """Each stop's part of a visit, from `stop` to `y`."""
    columns = [
        getattr(places, name).tolist() if hasattr(places, name) else [None] * n
        for name in _COORDINATES
    ]
    return [*zip(range(n), map(quote, labels or [""] * n), *columns, strict=True)]


def _time(instance: Routing, length: float) -> float | str:
    if not (per_minute := instance.source and instance.source.length_per_minute):
        return length
    return "{:02}:{:02}".format(*divmod(round(length / per_minute), 60))


def to_geojson(answers: Answers) -> str:
    """A line for each route, and a point for each visit, skipped stop, open site and customer."""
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
