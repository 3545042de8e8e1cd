"""Makes the result of a dispatch and of each of its scenarios. A route that several of them share
is checked once."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from apportion.dispatch import Dispatch, Order
from apportion.messages import Reason, Result, Route, Status, Unassigned
from apportion_models.jit import Array
from apportion_models.routing.fleet.dispatch.reasons import Hopeless
from apportion_models.routing.fleet.dispatch.steps import split, steps_of
from apportion_models.routing.fleet.dispatch.tables import Tables
from apportion_models.routing.fleet.dispatch.union import Union
from apportion_models.routing.fleet.dispatch.verify import Checked, Verifier
from apportion_models.verification import BrokenConstraintError, number

type Key = tuple[int, ...]
"""A route's part of an itinerary."""


def result_of(instance: Dispatch, itineraries: Sequence[Array]) -> Result:
    """From the instance's own, and then each variation's, if there are any yet."""
    union = Union(instance)
    results = _Results(union, [*map(split, itineraries)])
    base, *varied = map(results.of, range(len(itineraries)))
    scenarios = []
    for scenario, variation in zip(instance.scenarios, union.variations, strict=True):
        if isinstance(variation, str):
            scenarios.append(Result(scenario.id, Status.INVALID, variation))
        elif variation > len(varied):
            return replace(base, id=instance.id)
        else:
            own = varied[variation - 1] if variation else base
            has_both = own.status.has_answer and base.status.has_answer
            change = own.objective - base.objective if has_both else None
            routes = () if instance.omit_scenario_routes else own.routes
            scenarios.append(replace(own, id=scenario.id, routes=routes, objective_change=change))
    return replace(base, id=instance.id, scenarios=tuple(scenarios))


class _Results:
    def __init__(self, union: Union, plans: Sequence[list[Key]]) -> None:
        self._union, self._plans, self._tables = union, plans, Tables(union.instance)
        keys = [*dict.fromkeys(chain.from_iterable(plans))]
        checked = Verifier(self._tables).routes([steps_of(self._tables, key) for key in keys])
        self._checked = dict(zip(keys, checked, strict=True))
        self._hopeless, self._reasons = Hopeless(self._tables), dict[int, Unassigned]()
        self._base_routes: dict[Key, Route] = {}

    def of(self, variation: int) -> Result:
        union, orders = self._union, self._union.orders
        try:
            routes = self._routes(variation)
            served = self._served(variation, [*routes.values()])
        except BrokenConstraintError as error:
            if any(seat.locked for seat in union.seats):
                return Result("", Status.INFEASIBLE, f"the locked visits cannot be kept: {error}")
            return Result("", Status.NOT_FOUND, f"in the best plan found, {error}")
        own = union.orders_of(variation)
        left_out, changed = [index for index in own if index not in served], []
        for each in routes.values() if union.seats else ():
            seat, ids = union.kinds[each.kind].seat, (orders[index].id for index in each.orders)
            changed += [id for id in ids if union.seat_of.get(id, seat) != seat]
        missed = sum(orders[index].penalty is None for index in left_out)
        costs = [each.route.cost for each in routes.values()]
        costs += [orders[index].penalty or 0.0 for index in left_out]
        return Result(
            "",
            Status.PARTIAL if missed else Status.SOLVED,
            f"{missed} of {len(own)} orders could not be planned" if missed else "",
            math.fsum([*costs, union.base.change_cost * len(changed)]),
            self._numbered(variation, routes),
            unassigned=self._unassigned(variation, left_out),
            changed_order_ids=tuple(changed),
            dropped_ids=tuple(union.dropped_ids),
        )

    def _routes(self, variation: int) -> dict[Key, Checked]:
        routes = {}
        for key in self._plans[variation]:
            if isinstance(checked := self._checked[key], BrokenConstraintError):
                raise checked
            routes[key] = checked
        return routes

    def _served(self, variation: int, routes: Sequence[Checked]) -> set[int]:
        """After checking what holds between the routes."""
        union, kinds = self._union, {*self._union.kinds_of(variation)}
        for kind, used in Counter(each.kind for each in routes).items():
            if kind not in kinds or used > len(union.kinds[kind].copies):
                raise BrokenConstraintError(
                    f"too many of {union.kinds[kind].vehicle.id[:60]!r} are used"
                )
        served = {*chain.from_iterable(each.orders for each in routes)}
        if len(served.intersection(union.orders_of(variation))) < sum(
            len(r.orders) for r in routes
        ):
            raise BrokenConstraintError("an order is served twice, or does not belong")
        seated = {union.kinds[each.kind].seat: each.stops for each in routes}
        for place, seat in enumerate(union.seats, 1):
            locked = self._tables.planned_stops(seat.visits[: seat.locked]) if seat.locked else []
            if seated.get(place, [])[: seat.locked] != locked:
                raise BrokenConstraintError(
                    f"vehicle {seat.vehicle_id[:60]!r} does not begin with them"
                )
        return served

    def _numbered(self, variation: int, routes: dict[Key, Checked]) -> tuple[Route, ...]:
        """With their copies. A route that a scenario leaves as it is keeps its own."""
        kept = {key: self._base_routes[key] for key in routes if key in self._base_routes}
        taken = {(routes[key].kind, route.copy) for key, route in kept.items()}
        free = {kind: iter(self._union.kinds[kind].copies) for kind, *_ in routes.values()}
        for key, (kind, route, _, _) in routes.items():
            if key not in kept:
                kept[key] = replace(
                    route, copy=next(c for c in free[kind] if (kind, c) not in taken)
                )
        if not variation:
            self._base_routes = kept
        return tuple(kept[key] for key in routes)

    def _unassigned(self, variation: int, left_out: list[int]) -> tuple[Unassigned, ...]:
        """The reasons hold for every variation that has the same vehicles."""
        union, change = self._union, self._union.changes[variation]
        reasons = {} if change.added_kinds or change.removed_kinds else self._reasons
        if new := [index for index in left_out if index not in reasons]:
            proven = self._hopeless.among(np.array(new), union.kinds_of(variation))
            reasons |= {
                index: proven.get(index) or _crowded_out(union.orders[index]) for index in new
            }
        return tuple(reasons[index] for index in left_out)


def _crowded_out(order: Order) -> Unassigned:
    if order.penalty is None:
        message = "no plan was found that has room for it, beside the other orders and the breaks"
        return Unassigned(order.id, Reason.NO_ROOM, message)
    message = (
        f"no place was found for it that costs less than its penalty of {number(order.penalty)}"
    )
    return Unassigned(order.id, Reason.NOT_WORTH_IT, message)
