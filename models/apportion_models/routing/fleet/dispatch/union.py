"""One flat dispatch that holds an instance, its earlier plan and all its scenarios. It shares no
code with the kernels.

Each planned copy of a vehicle becomes a kind of its own, with a seat. Scenarios that make the same
change are one variation, and variation 0 is the instance itself.
"""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import NamedTuple

from apportion.dispatch import Dispatch, Scenario, Vehicle
from apportion_models.routing.fleet.dispatch.validate_changes import scenario_faults

_MOST_KINDS, _MOST_ADDED = 10_000, 50_000  # Of all the scenarios together.


class Kind(NamedTuple):
    vehicle: Vehicle
    """With the count of this kind."""
    copies: Sequence[int]
    seat: int
    """From 1, or 0 for the copies that have no planned route."""
    variation: int


class Seat(NamedTuple):
    """A planned route, without what is stale."""

    vehicle_id: str
    copy: int
    visits: list[int]
    """The indices of their orders."""
    locked: int


@dataclass
class Change:
    """By their indices in the union."""

    added_orders: range = range(0)
    added_kinds: range = range(0)
    removed_orders: frozenset[int] = field(default_factory=frozenset)
    removed_kinds: frozenset[int] = field(default_factory=frozenset)


class Union:
    def __init__(self, instance: Dispatch) -> None:
        self.base, self.orders, self.kinds = instance, [*instance.orders], list[Kind]()
        self._order_of = {order.id: index for index, order in enumerate(instance.orders)}
        self.seats, self.dropped_ids = list[Seat](), list[str]()
        self._read_plan()
        self._seats_of: dict[str, dict[int, int]] = {}
        for number, seat in enumerate(self.seats, 1):
            self._seats_of.setdefault(seat.vehicle_id, {})[seat.copy] = number
        self.seat_of = {
            self.orders[i].id: n for n, seat in enumerate(self.seats, 1) for i in seat.visits
        }
        """By the order's id."""
        self.changes = [Change()]
        added = (
            len(each.add_orders)
            for each in instance.scenarios
            if isinstance(each.add_orders, Sized)
        )
        self._most_orders = len(self.orders) + max(added, default=0) + 1
        self._add_vehicles(instance.vehicles, 0)
        self.base_kinds = len(self.kinds)
        known: dict[str, int] = {}
        self.variations = [self._add(each, known) for each in instance.scenarios]
        """For each scenario: its variation, or its faults."""
        vehicles = [kind.vehicle for kind in self.kinds]
        self.instance = Dispatch(
            instance.places, vehicles, self.orders, durations=instance.durations
        )

    def orders_of(self, variation: int) -> list[int]:
        change = self.changes[variation]
        kept = (
            index for index in range(len(self.base.orders)) if index not in change.removed_orders
        )
        return [*kept, *change.added_orders]

    def kinds_of(self, variation: int) -> list[int]:
        change = self.changes[variation]
        return [
            *(k for k in range(self.base_kinds) if k not in change.removed_kinds),
            *change.added_kinds,
        ]

    def _read_plan(self) -> None:
        counts = {vehicle.id: vehicle.count for vehicle in self.base.vehicles}
        for route in self.base.plan:
            self.dropped_ids += dict.fromkeys(
                id for id in route.order_ids if id not in self._order_of
            )
            if route.copy >= counts.get(route.vehicle_id, 0):
                self.dropped_ids.append(f"{route.vehicle_id}#{route.copy}")
                continue
            seen, visits, locked = dict[str, int](), [], 0
            for place, id in enumerate(route.order_ids):
                seen[id] = seen.get(id, 0) + 1  # An order that is no longer a pair is visited once.
                if id in self._order_of and seen[id] <= len(self.orders[self._order_of[id]].stops):
                    visits.append(self._order_of[id])
                    locked += place < route.locked
            visits += [i for i in visits if seen[self.orders[i].id] < len(self.orders[i].stops)]
            if visits:
                self.seats.append(Seat(route.vehicle_id, route.copy, visits, locked))

    def _add_vehicles(self, vehicles: Sequence[Vehicle], variation: int) -> None:
        for vehicle in vehicles:
            seats = {
                c: n for c, n in self._seats_of.get(vehicle.id, {}).items() if c < vehicle.count
            }
            lone = replace(vehicle, count=1) if seats else vehicle
            self.kinds += [Kind(lone, [copy], seat, variation) for copy, seat in seats.items()]
            left = min(vehicle.count - len(seats), self._most_orders)
            if left or not seats:
                free = (
                    [*islice((copy for copy in count() if copy not in seats), left)]
                    if seats
                    else range(left)
                )
                self.kinds.append(Kind(replace(vehicle, count=left), free, 0, variation))

    def _add(self, scenario: Scenario, known: dict[str, int]) -> int | str:
        if faults := "\n".join(
            scenario_faults(self.base, scenario, self._order_of)
        ) or self._unlocks(scenario):
            return faults
        parts = (
            scenario.add_orders,
            sorted(scenario.remove_orders),
            scenario.add_vehicles,
            sorted(scenario.remove_vehicles),
        )
        if not any(map(len, parts)):
            return 0
        if (key := repr([*map(tuple, parts)])) not in known:
            orders, kinds, gone = len(self.orders), len(self.kinds), {*scenario.remove_vehicles}
            if kinds > _MOST_KINDS or orders - len(self.base.orders) > _MOST_ADDED:
                return f"earlier scenarios add over {_MOST_ADDED} orders or {_MOST_KINDS} vehicles"
            self.orders += scenario.add_orders
            self._add_vehicles(scenario.add_vehicles, known.setdefault(key, len(self.changes)))
            self.changes.append(
                Change(
                    range(orders, len(self.orders)),
                    range(kinds, len(self.kinds)),
                    frozenset(self._order_of[id] for id in scenario.remove_orders),
                    frozenset(
                        k
                        for k in range(self.base_kinds if gone else 0)
                        if self.kinds[k].vehicle.id in gone
                    ),
                )
            )
        return known[key]

    def _unlocks(self, scenario: Scenario) -> str:
        """Its fault, if it takes away something that is locked."""
        counts = {vehicle.id: vehicle.count for vehicle in scenario.add_vehicles}
        for id in scenario.remove_orders:
            seat = self.seats[self.seat_of[id] - 1] if id in self.seat_of else None
            if seat and self._order_of[id] in seat.visits[: seat.locked]:
                return f"remove_orders has {id[:60]!r}, which is locked"
        for id in scenario.remove_vehicles:
            for copy, number in self._seats_of.get(id, {}).items():
                if self.seats[number - 1].locked and copy >= counts.get(id, 0):
                    return f"remove_vehicles has {id[:60]!r}, whose copy {copy} has locked visits"
        return ""
