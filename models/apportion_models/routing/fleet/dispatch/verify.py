"""Checks and scores a dispatch's routes on the caller's own numbers, and writes their timetables.
It shares no code with the kernels."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from apportion.dispatch import Span, Vehicle
from apportion.messages import Route, Visit, VisitKind
from apportion_models.routing.clock import leeway
from apportion_models.routing.fleet.dispatch.tables import (
    Tables,
    ends_of,
    limit,
    ordered_breaks,
)
from apportion_models.routing.fleet.dispatch.timetable import Call, Timing, best_departure, simulate
from apportion_models.verification import RELATIVE_TOLERANCE, BrokenConstraintError, exceeds, number

type Windows = list[tuple[float, float, float]]


class Step(NamedTuple):
    kind: VisitKind
    place: int
    number: int
    """Of the stop, or of the break among its vehicle's own."""


type Steps = Sequence[Step]


class Checked(NamedTuple):
    kind: int
    route: Route
    orders: list[int]
    stops: list[int]


class Verifier:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._instance = tables, tables.instance
        windows, firsts = tables.window_table
        rows = np.column_stack(
            [windows, windows[:, 1] + leeway(tables.starts, windows[:, 1])]
        ).tolist()
        self._windows: list[Windows] = [rows[a:b] for a, b in pairwise(firsts.tolist())]
        self._order_of, self._loads = tables.order_of.tolist(), tables.loads.tolist()
        self._rounding = float(leeway(tables.starts, tables.starts[-1]))
        self._within = cache(self._window)
        self._releases, self._capacities = tables.releases.tolist(), tables.capacities.tolist()
        self._first_stops = tables.first_stops.tolist()

    def routes(self, planned: Sequence[tuple[int, Steps]]) -> list[Checked | BrokenConstraintError]:
        """Each on its own, from its kind of vehicle and its steps. They are all copy 0."""
        vehicles, checked = self._instance.vehicles, list[Checked | BrokenConstraintError]()
        paths = [self._path(vehicles[kind], steps) for kind, steps in planned]
        places = np.array([place for path in paths for place in path], np.int64)
        lengths, times = (each.tolist() for each in self._tables.legs(places[:-1], places[1:]))
        bounds = pairwise(accumulate(map(len, paths), initial=0))
        for (kind, steps), (first, last) in zip(planned, bounds, strict=True):
            own = slice(first, last - 1)
            try:
                orders, route = (
                    self._orders(kind, steps),
                    self._route(kind, steps, lengths[own], times[own]),
                )
                stops = [step.number for step in steps if step.kind <= VisitKind.PICKUP]
                checked.append(Checked(kind, route, orders, stops))
            except BrokenConstraintError as error:
                checked.append(BrokenConstraintError(f"vehicle {vehicles[kind].id[:60]!r} {error}"))
        return checked

    def _path(self, vehicle: Vehicle, steps: Steps) -> list[int]:
        start, end = ends_of(vehicle)
        return [start, *(step.place for step in steps), end]

    def _orders(self, kind: int, steps: Steps) -> list[int]:
        vehicle, (groups, allowed) = self._instance.vehicles[kind], self._tables.permissions
        visited: dict[int, list[int]] = {}
        for what, place, stop in steps:
            if what in (VisitKind.PICKUP, VisitKind.DELIVERY):
                visited.setdefault(self._order_of[stop], []).append(stop)
            elif what == VisitKind.RELOAD and place not in vehicle.reload_places:
                raise BrokenConstraintError(f"may not reload at place {place}")
        if sum(map(len, visited.values())) > limit(vehicle.max_stops):
            raise BrokenConstraintError(f"has more stops than max_stops {vehicle.max_stops}")
        firsts = self._first_stops
        for order, stops in visited.items():
            if stops != [*range(firsts[order], firsts[order + 1])]:
                cause = "does not serve once, and in order,"
            elif not allowed[groups[order], kind]:
                cause = "may not serve"
            else:
                continue
            raise BrokenConstraintError(f"{cause} order {self._instance.orders[order].id[:60]!r}")
        return [*visited]

    def _route(self, kind: int, steps: Steps, lengths: list[float], times: list[float]) -> Route:
        vehicle, length = self._instance.vehicles[kind], math.fsum(lengths)
        if math.isinf(length):
            raise BrokenConstraintError("takes a road that is missing")
        if length > limit(vehicle.max_length) * (1 + RELATIVE_TOLERANCE):
            raise BrokenConstraintError(f"drives {number(length)}, over its max_length")
        loads = self._carried(kind, steps)
        departure, calls = self._schedule(vehicle, steps, [t / (vehicle.speed or 1) for t in times])
        *moments, (ended, _) = simulate(calls, departure)
        duration = ended - departure
        if duration > limit(vehicle.max_duration) * (1 + RELATIVE_TOLERANCE) + self._rounding:
            raise BrokenConstraintError(f"takes {number(duration)}, over its max_duration")
        orders, visits, late = self._instance.orders, [], self._lateness(steps, moments)
        if vehicle.start is not None:
            visits.append(
                Visit(VisitKind.START, "", vehicle.start, None, None, departure, loads[0])
            )
        for (what, place, stop), call, (arrival, start), load in zip(
            steps, calls, moments, loads[1:], strict=False
        ):
            id = orders[self._order_of[stop]].id if what <= VisitKind.PICKUP else ""
            visits.append(
                Visit(
                    what,
                    id,
                    place,
                    arrival,
                    start,
                    start + call.service,
                    load,
                    late.get(stop, 0.0) * bool(id),
                )
            )
        if vehicle.end is not None:
            visits.append(Visit(VisitKind.END, "", vehicle.end, ended, None, None, ()))
        running = vehicle.cost_per_length * length + vehicle.cost_per_time * duration
        return Route(
            tuple(visit.place for visit in visits),
            length,
            vehicle_id=vehicle.id,
            duration=duration,
            cost=vehicle.fixed_cost + running + self._late_cost(late),
            visits=tuple(visits),
        )

    def _carried(self, kind: int, steps: Steps) -> list[tuple[float, ...]]:
        """On leaving the start and each step. An empty vehicle has exactly 0."""
        orders, boards, leaves, trip, collected = (
            self._instance.orders,
            dict[int, int](),
            dict[int, int](),
            0,
            list[int](),
        )
        for row, (what, _, stop) in enumerate(steps, 1):
            if what == VisitKind.RELOAD:
                leaves |= dict.fromkeys(collected, row)
                trip, collected = row, []
            elif what == VisitKind.DELIVERY:
                boards.setdefault(order := self._order_of[stop], trip)
                leaves[order] = row
            elif what == VisitKind.PICKUP:
                boards[order := self._order_of[stop]] = row
                collected += [order] * (orders[order].delivery is None)
        counts, columns = [0] * (len(steps) + 2), []
        changes = [[0.0] * len(counts) for _ in range(self._tables.dimensions)]
        for order, first in boards.items():
            last = leaves.get(order, -1)
            counts[first], counts[last] = counts[first] + 1, counts[last] - 1
            for column, load in zip(changes, self._loads[order], strict=True):
                column[first], column[last] = column[first] + load, column[last] - load
        counts = [*accumulate(counts[:-1])]
        for dimension, capacity in enumerate(self._capacities[kind]):
            sums = zip(accumulate(changes[dimension]), counts, strict=False)
            columns.append([max(total, 0.0) if count else 0.0 for total, count in sums])
            most = max(columns[-1])
            if most > capacity and exceeds(
                most, capacity, self._tables.loads[[*boards], dimension]
            ):
                raise BrokenConstraintError(f"carries {number(most)}, over its capacity")
        return [*zip(*columns, strict=True)] or [()] * len(counts)

    def _schedule(
        self, vehicle: Vehicle, steps: Steps, times: list[float]
    ) -> tuple[float, list[Call]]:
        """The departure, and a call for each step and for the end."""
        rests, calls, release = ordered_breaks(vehicle), list[Call](), 0.0
        for (what, _, index), travel in zip(reversed(steps), reversed(times[:-1]), strict=True):
            if what == VisitKind.RELOAD:
                calls.append(Call(travel, [(release, math.inf, math.inf)], vehicle.reload_time))
                release = 0.0
            elif what == VisitKind.BREAK:
                calls.append(
                    Call(travel, self._within(*rests[index].window), rests[index].duration)
                )
            else:
                calls.append(
                    Call(travel, self._windows[index], self._tables.stops[index][1].service_time)
                )
                release = max(release, self._releases[self._order_of[index]])
        calls.reverse()
        taken = [step.number for step in steps if step.kind == VisitKind.BREAK]
        if taken != [*range(min(taken, default=0), max(taken, default=-1) + 1)]:
            raise BrokenConstraintError("does not take its breaks in order")
        options = []
        for before in taken[:1] or range(len(rests) + 1):
            ready = max(
                [vehicle.shift[0], release, *(r.window[0] + r.duration for r in rests[:before])]
            )
            closes = min([vehicle.shift[1], *(r.window[1] for r in rests[before + len(taken) :])])
            whole = [*calls, Call(times[-1], self._within(0.0, closes), 0.0)]
            if timing := best_departure(whole, ready):
                options.append((*self._least_late(vehicle, steps, whole, ready, timing), whole))
        if not options:
            raise BrokenConstraintError("is late for a window, a break or the end of its shift")
        if len(options) > 1:
            options.sort(key=lambda each: (each[0], float(f"{each[1].duration:.10g}")))
        _, timing, whole = options[0]
        return float(timing.departure), whole

    def _lateness(self, steps: Steps, moments: Sequence[Span]) -> dict[int, float]:
        """By stop."""
        if not (soft := self._tables.lateness):
            return {}
        starts = (
            (s.number, m[1])
            for s, m in zip(steps, moments, strict=False)
            if s.kind <= VisitKind.PICKUP
        )
        return {s: start - soft[s][0] for s, start in starts if s in soft and start > soft[s][0]}

    def _late_cost(self, lateness: dict[int, float]) -> float:
        return sum(late * self._tables.lateness[stop][1] for stop, late in lateness.items())

    def _least_late(
        self, vehicle: Vehicle, steps: Steps, calls: list[Call], ready: float, loose: Timing
    ) -> tuple[float, Timing]:
        """Its late cost too. No visit is later than it has to be, unless `max_duration` needs
        that."""
        soft, longest = self._tables.lateness, limit(vehicle.max_duration)
        if not (soft and self._lateness(steps, simulate(calls, loose.departure))):
            return 0.0, loose
        tight = [*calls]
        for place, (step, (_, start)) in enumerate(
            zip(steps, simulate(calls, ready), strict=False)
        ):
            if step.kind <= VisitKind.PICKUP and step.number in soft:
                *earlier, (opens, _, _) = calls[place].windows
                last = self._window(opens, max(soft[step.number][0], start, opens))
                tight[place] = calls[place]._replace(windows=[*earlier, *last])
        duration, departure = best_departure(tight, ready) or loose
        departure = min(departure + max(duration - longest, 0), max(loose.departure, departure))
        moments = simulate(calls, departure)
        if moments[-1][0] - departure > max(longest, loose.duration) * (1 + RELATIVE_TOLERANCE):
            departure, moments = loose.departure, simulate(calls, loose.departure)
        return self._late_cost(self._lateness(steps, moments)), Timing(
            moments[-1][0] - departure, departure
        )

    def _window(self, start: float, end: float) -> Windows:
        return [(start, end, end + float(leeway(self._tables.starts, end)))]
