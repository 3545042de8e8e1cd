"""Proves which orders no vehicle could serve, even with nothing else to do, and says why. It works
on the caller's own numbers, and leaves breaks out."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from apportion.dispatch import Vehicle
from apportion.messages import Reason, Unassigned
from apportion.places import Floats, Matrix
from apportion_models.jit import Array
from apportion_models.routing.clock import leeway
from apportion_models.routing.fleet.dispatch.tables import OPEN, Tables, ends_of, limit
from apportion_models.routing.legs import Stops
from apportion_models.routing.metric import shortest_paths
from apportion_models.verification import RELATIVE_TOLERANCE, number

_TESTS = (
    *(Reason.SKILLS, Reason.NO_VEHICLE, Reason.CAPACITY, Reason.UNREACHABLE),
    *(Reason.MAX_LENGTH, Reason.WINDOW, Reason.MAX_DURATION),
)
"""In the order in which a vehicle is put to them. An order's reason is that of the vehicle that got
furthest."""
_EASED = 1 + RELATIVE_TOLERANCE
type Legs = Callable[[int, Stops, Stops, int], list[tuple[Floats, Floats]]]
"""From a start, first stops, last stops and an end, to the lengths and times of the three legs."""


class Hopeless:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._instance = tables, tables.instance

    def among(self, orders: Stops, kinds: Sequence[int]) -> dict[int, Unassigned]:
        """By index. On a matrix the way through other places may be shorter than the direct one."""
        found = self._judge(orders, kinds, self._direct)
        if found and (isinstance(self._instance.places, Matrix) or self._instance.durations):
            by_road = [index for index, each in found.items() if each.reason in _TESTS[3:]]
            certain = (
                self._judge(np.array(by_road, np.int64), kinds, self._shortest) if by_road else {}
            )
            found = {
                i: certain.get(i, u)
                for i, u in found.items()
                if i in certain or u.reason in _TESTS[:3]
            }
        return found

    def _judge(self, orders: Stops, kinds: Sequence[int], legs: Legs) -> dict[int, Unassigned]:
        passed, figures = np.full(len(orders), -1), np.zeros(len(orders))
        nearest, rows = np.zeros(len(orders), np.int64), np.arange(len(orders))
        for kind in {id(self._instance.vehicles[each]): each for each in kinds}.values():
            if not len(rows):
                break
            fails, values = map(np.array, zip(*self._tests(kind, orders[rows], legs), strict=True))
            count = np.where(fails.any(axis=0), fails.argmax(axis=0), len(_TESTS))
            figure = values[count % len(_TESTS), np.arange(len(rows))]
            is_nearer = (count > passed[rows]) | (
                (count == passed[rows]) & (figure < figures[rows])
            )
            nearer = rows[is_nearer]
            passed[nearer], figures[nearer], nearest[nearer] = (
                count[is_nearer],
                figure[is_nearer],
                kind,
            )
            rows = rows[count < len(_TESTS)]
        columns = (column[rows].tolist() for column in (orders, passed, figures, nearest))
        return {row[0]: self._explain(*row) for row in zip(*columns, strict=True)}

    def _tests(self, kind: int, orders: Stops, legs: Legs) -> Iterator[tuple[Array, Floats]]:
        """For each test: which orders fail it, and a figure for the message."""
        tables, vehicle = self._tables, self._instance.vehicles[kind]
        firsts, lasts = tables.first_stops[orders], tables.first_stops[orders + 1] - 1
        (groups, allowed), zero = tables.permissions, np.zeros(len(orders))
        yield ~allowed[groups[orders], kind], zero
        yield (lasts - firsts >= limit(vehicle.max_stops)) | (vehicle.count == 0), zero
        over = (tables.loads[orders] - tables.capacities[kind] * _EASED).max(axis=1, initial=0)
        yield over > 0, over
        start, end = ends_of(vehicle)
        lengths, times = zip(
            *legs(start, tables.places[firsts], tables.places[lasts], end), strict=True
        )
        length = np.sum(lengths, axis=0)
        yield np.isinf(length), zero
        yield length > limit(vehicle.max_length) * _EASED, length
        out, between, back = np.nan_to_num(times, posinf=0) / (vehicle.speed or 1)
        first_service, last_service = tables.services[firsts], tables.services[lasts]
        between = np.where(lasts > firsts, between + first_service, 0)
        ready = np.maximum(vehicle.shift[0] + out, tables.releases[orders])
        if not vehicle.reload_places:  # A reload may be nearer than the start.
            ready = np.maximum(vehicle.shift[0], tables.releases[orders]) + out
        ended = self._start(lasts, self._start(firsts, ready) + between) + last_service + back
        closes = vehicle.shift[1]
        yield np.isinf(ended) | (ended > closes + leeway(tables.starts, closes)), ready
        duration = out + between + last_service + back
        yield duration > limit(vehicle.max_duration) * _EASED, duration

    def _start(self, stops: Stops, arrivals: Floats) -> Floats:
        """Of their service; infinite where every window has closed."""
        (windows, firsts), starts = self._tables.window_table, np.full(len(stops), np.inf)
        counts = firsts[stops + 1] - firsts[stops]
        for offset in range(counts.max()):
            some = counts > offset
            opens, closes = windows[firsts[stops[some]] + offset].T
            is_open = arrivals[some] <= closes + leeway(self._tables.starts, closes)
            starts[some] = np.minimum(
                starts[some], np.where(is_open, np.maximum(arrivals[some], opens), np.inf)
            )
        return starts

    def _direct(
        self, start: int, firsts: Stops, lasts: Stops, end: int
    ) -> list[tuple[Floats, Floats]]:
        path = np.array([np.full(len(firsts), start), firsts, lasts, np.full(len(firsts), end)])
        return [*zip(*self._tables.legs(path[:-1], path[1:]), strict=True)]

    def _shortest(
        self, start: int, firsts: Stops, lasts: Stops, end: int
    ) -> list[tuple[Floats, Floats]]:
        """Lower bounds. The way between a pair is at least the difference of the ways to them."""
        outward, homeward = self._paths(start, False), self._paths(end, True)
        with np.errstate(invalid="ignore"):
            between = np.fmax(outward[:, lasts] - outward[:, firsts], 0)
        return [(each[0], each[1]) for each in (outward[:, firsts], between, homeward[:, lasts])]

    @cached_property
    def _paths(self) -> Callable[[int, bool], Floats]:
        """[2, places]: the least length and the least time from a place, or to it."""
        instance, n = self._instance, len(self._instance.places)
        roads = [
            np.require(each, requirements=["C", "W"])
            for each in self._tables.legs(*np.indices((n, n), sparse=True))
        ]

        def paths(place: int, inward: bool) -> Any:
            if place == OPEN:
                return np.zeros((2, n))
            found = [
                shortest_paths(each, place, inward)
                for each in roads[: 1 + bool(instance.durations)]
            ]
            return np.array([found[0], found[-1]])

        return cache(paths)

    def _explain(self, index: int, passed: int, figure: float, kind: int) -> Unassigned:
        order, reason = self._instance.orders[index], _TESTS[passed]
        if passed < 0:
            return Unassigned(order.id, Reason.NO_VEHICLE, "there is no vehicle")
        vehicle: Vehicle = self._instance.vehicles[kind]
        name, may = repr(vehicle.id[:60]), "vehicle that may serve it"
        match reason:
            case Reason.SKILLS:
                among = " among its vehicle_ids" * bool(len(order.vehicle_ids))
                message = f"no vehicle{among} has all its skills: {', '.join(order.skills)[:200]}"
            case Reason.NO_VEHICLE:
                message = f"every {may} has a count of 0, or too low a max_stops"
            case Reason.CAPACITY:
                load, room = (
                    ", ".join(map(number, each)) for each in (order.load, vehicle.capacity)
                )
                message = f"its load of {load} is too much for every {may}; {name} takes {room}"
            case Reason.UNREACHABLE:
                message = f"no {may} has a way there and on to its end"
            case Reason.WINDOW:
                message = (
                    f"no {may} can keep to its windows within a shift; "
                    f"{name} gets there at {number(figure)} at the earliest"
                )
            case _:
                field = reason.name.lower()
                most = number(getattr(vehicle, field))
                message = f"serving it alone takes {name} {number(figure)}, over its {field} {most}"
        return Unassigned(order.id, reason, message)
