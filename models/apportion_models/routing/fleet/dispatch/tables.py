"""A well-formed dispatch as arrays, in the caller's own numbers. It shares no code with the
kernels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from apportion.dispatch import Break, Dispatch, Order, Span, Stop, Vehicle
from apportion.places import Floats
from apportion_models.routing.legs import Stops, leg_lengths

OPEN = -1
"""The place of a side that a route lacks."""


def limit(value: float | None) -> float:
    return math.inf if value is None else value


def due_of(stop: Stop) -> float:
    return max((end for _, end in stop.windows), default=math.inf)


def windows_of(order: Order, stop: Stop) -> list[Span]:
    """Ascending, and apart. With a pickup, they are cut to the release time, which may leave
    none."""
    release = order.release_time if order.pickup else 0.0
    windows: list[Span] = []
    spans = sorted(map(tuple, stop.windows)) or [(0.0, math.inf)]
    if stop.late_cost is not None:
        spans.append((spans[-1][0], due_of(stop) + limit(stop.max_late)))
    for start, end in spans:
        if windows and start <= windows[-1][1]:
            windows[-1] = windows[-1][0], max(end, windows[-1][1])
        elif end >= release:
            windows.append((max(start, release), end))
    return windows


@dataclass(frozen=True)
class Tables:
    """Stops count from 1, order by order, with a pickup before its delivery."""

    instance: Dispatch

    @cached_property
    def stops(self) -> list[tuple[int, Stop]]:
        """Each with the index of its order. Entry 0 is not one."""
        orders = enumerate(self.instance.orders)
        return [(-1, Stop(0)), *((index, stop) for index, order in orders for stop in order.stops)]

    @cached_property
    def order_of(self) -> Stops:
        return np.array([index for index, _ in self.stops])

    @cached_property
    def first_stops(self) -> Stops:
        """Of each order, and one more."""
        return self.order_of.searchsorted(np.arange(len(self.instance.orders) + 1))

    @cached_property
    def places(self) -> Stops:
        return np.array([stop.place for _, stop in self.stops])

    @cached_property
    def services(self) -> Floats:
        return np.array([stop.service_time for _, stop in self.stops], float)

    @cached_property
    def windows(self) -> list[list[Span]]:
        orders = self.instance.orders
        return [[], *(windows_of(orders[index], stop) for index, stop in self.stops[1:])]

    @cached_property
    def window_table(self) -> tuple[Floats, Stops]:
        """All the windows end to end, and each stop's first row, and one more."""
        table = np.array([*chain.from_iterable(self.windows)], float).reshape(-1, 2)
        return table, np.cumsum([0, *map(len, self.windows)])

    @cached_property
    def lateness(self) -> dict[int, tuple[float, float]]:
        """For each stop that may be late: when it is due, and the cost of each unit after that."""
        numbered = enumerate(stop for _, stop in self.stops)
        return {
            i: (due_of(stop), stop.late_cost) for i, stop in numbered if stop.late_cost is not None
        }

    @cached_property
    def releases(self) -> Floats:
        """Of each order that boards at a depot; 0 for the others."""
        return np.array([0 if o.pickup else o.release_time for o in self.instance.orders], float)

    @cached_property
    def dimensions(self) -> int:
        orders, vehicles = self.instance.orders, self.instance.vehicles
        return max(map(len, chain((o.load for o in orders), (v.capacity for v in vehicles))))

    @cached_property
    def loads(self) -> Floats:
        """[orders, dimensions]."""
        return self._padded([order.load for order in self.instance.orders], 0.0)

    @cached_property
    def capacities(self) -> Floats:
        return self._padded([vehicle.capacity for vehicle in self.instance.vehicles], math.inf)

    def _padded(self, rows: Sequence[Sequence[float]], blank: float) -> Floats:
        filled = [row if len(row) else [blank] * self.dimensions for row in rows]
        return np.array(filled, float).reshape(len(rows), self.dimensions)

    @cached_property
    def permissions(self) -> tuple[Stops, NDArray[np.bool_]]:
        """Each order's group, and for each group the vehicles that have its skills and ids."""
        vehicles, groups = self.instance.vehicles, dict[tuple[tuple[str, ...], ...], int]()
        keys = ((tuple(o.skills), tuple(o.vehicle_ids)) for o in self.instance.orders)
        of_order = np.array([groups.setdefault(key, len(groups)) for key in keys], np.int64)
        holders: dict[str, list[int]] = {}
        for number, vehicle in enumerate(vehicles):
            for skill in {*vehicle.skills}:
                holders.setdefault(skill, []).append(number)
        numbers: dict[str, list[int]] = {}
        for number, vehicle in enumerate(vehicles):
            numbers.setdefault(vehicle.id, []).append(number)
        allowed = np.ones((len(groups), len(vehicles)), bool)
        for row, (skills, ids) in zip(allowed, groups, strict=True):
            for some in (
                *(holders.get(s, []) for s in skills),
                *[[k for id in ids for k in numbers.get(id, ())]] * bool(ids),
            ):
                row &= np.bincount(some, minlength=len(row)) > 0
        return of_order, allowed

    @cached_property
    def starts(self) -> Floats:
        """Of every window, shift and break, and the release times; ascending."""
        spans = chain.from_iterable(map(_spans, self.instance.vehicles))
        return np.unique(
            [0, *self.window_table[0][:, 0], *self.releases, *(start for start, _ in spans)]
        )

    def planned_stops(self, orders: list[int]) -> list[int]:
        """Of a route's visits to these. An order's second visit is its second stop."""
        firsts = self.first_stops[orders].tolist()
        earliest = {stop: place for place, stop in reversed([*enumerate(firsts)])}
        return [stop + (earliest[stop] < place) for place, stop in enumerate(firsts)]

    def legs(self, tails: Stops, heads: Stops) -> tuple[Floats, Floats]:
        """Lengths, and times at a speed of 1. A missing road is infinite in both."""
        instance, is_real = self.instance, (tails != OPEN) & (heads != OPEN) & (tails != heads)
        lengths = np.where(is_real, leg_lengths(instance.places, tails, heads), 0.0)
        if instance.durations is None:
            return lengths, lengths
        times = np.where(is_real, instance.durations.values[tails, heads], 0.0)
        return np.where(np.isinf(times), np.inf, lengths), np.where(
            np.isinf(lengths), np.inf, times
        )


def _spans(vehicle: Vehicle) -> Iterator[Span]:
    yield vehicle.shift
    yield from (each.window for each in vehicle.breaks)


def ordered_breaks(vehicle: Vehicle) -> list[Break]:
    return sorted(vehicle.breaks, key=lambda each: tuple(each.window))


def ends_of(vehicle: Vehicle) -> tuple[int, int]:
    start, end = (OPEN if place is None else place for place in (vehicle.start, vehicle.end))
    return start, end


def has_times(instance: Dispatch) -> bool:
    """Whether any limit or cost depends on the clock."""
    for vehicle in instance.vehicles:
        if vehicle.breaks or vehicle.cost_per_time or limit(vehicle.max_duration) < math.inf:
            return True
        if vehicle.shift[1] < math.inf:
            return True
    stops = (stop for order in instance.orders for stop in order.stops)
    return any(end < math.inf for stop in stops for _, end in stop.windows)
