"""Lists every fault of a dispatch. An order that cannot be served is not one."""

from collections import Counter
from itertools import islice

from apportion.dispatch import Dispatch, Order, Vehicle
from apportion_models.routing.fleet.dispatch.faults import (
    MOST_LISTED,
    MOST_ORDERS,
    MOST_VEHICLES,
    Faults,
    count_faults,
    dimension_faults,
    fleet_faults,
    name_of,
    order_faults,
    place_faults,
    quoted,
    vehicle_faults,
)
from apportion_models.routing.fleet.dispatch.validate_changes import plan_faults
from apportion_models.validation import invalid


def validate_dispatch(instance: Dispatch) -> None:
    """The message has a line for each fault."""
    if faults := [*islice(_faults(instance), MOST_LISTED + 1)]:
        faults[MOST_LISTED:] = ["and more"] * (len(faults) > MOST_LISTED)
        raise invalid("\n".join(faults))


def _faults(instance: Dispatch) -> Faults:
    vehicles, orders, n = instance.vehicles, instance.orders, len(instance.places)
    if len(orders) > MOST_ORDERS or not 1 <= len(vehicles) <= MOST_VEHICLES:
        yield from count_faults("orders", orders, MOST_ORDERS)
        yield from count_faults("vehicles", vehicles, MOST_VEHICLES)
        yield from ["vehicles is empty; there must be at least one"] * (not vehicles)
        return
    for field, parts, kind in (("vehicles", vehicles, Vehicle), ("orders", orders, Order)):
        if wrong := [each for each in parts if not isinstance(each, kind)]:
            yield f"{field} holds a {type(wrong[0]).__name__}; each must be a {kind.__name__}"
            return
    yield from place_faults(instance)
    ids, own = {vehicle.id for vehicle in vehicles}, []
    for index, vehicle in enumerate(vehicles):
        own += [
            f"{name_of('vehicles', index, vehicle)}.{fault}" for fault in vehicle_faults(vehicle, n)
        ]
    yield from own
    for index, order in enumerate(orders):
        for fault in order_faults(order, n, ids):
            own.append(fault)
            yield f"{name_of('orders', index, order)}.{fault}"
    for field, parts in (("vehicles", vehicles), ("orders", orders)):
        for id, count in Counter(part.id for part in parts).items():
            if count > 1 and id:
                yield f"{count} {field} have the id {quoted(id)}; each needs its own"
    yield from dimension_faults(instance)
    if not own:
        yield from fleet_faults(instance)
    yield from plan_faults(instance)
