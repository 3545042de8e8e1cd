"""Lists the faults of a dispatch's earlier plan, and of each of its scenarios."""

from collections import Counter
from collections.abc import Container
from itertools import chain

from apportion.dispatch import Dispatch, Order, PlannedRoute, Scenario, Vehicle
from apportion.places import LatLng
from apportion_models.routing.fleet.dispatch.faults import (
    MOST_LISTED,
    MOST_ORDERS,
    MOST_VEHICLES,
    Faults,
    amount_faults,
    count_faults,
    fleet_faults,
    list_faults,
    name_of,
    order_faults,
    quoted,
    vehicle_faults,
    whole_faults,
)

MOST_SCENARIOS, _MOST_PLANNED, _MOST_VISITS = 2000, 5000, 2_000_000


def plan_faults(instance: Dispatch) -> Faults:
    """And the number of its scenarios, whose own faults are their own."""
    yield from amount_faults(instance, "change_cost")
    scenarios = instance.scenarios
    yield from count_faults("scenarios", scenarios, MOST_SCENARIOS)
    if not all(isinstance(each, Scenario) for each in scenarios):
        yield "scenarios holds something that is not a Scenario"
    if len(scenarios) * len(instance.orders) > _MOST_VISITS and not instance.omit_scenario_routes:
        yield f"scenarios times orders is over {_MOST_VISITS}; set omit_scenario_routes"
    if len(instance.plan) > _MOST_PLANNED:
        yield from count_faults("plan", instance.plan, _MOST_PLANNED)
        return
    route_of: dict[object, int] = {}
    for index, route in enumerate(instance.plan):
        if not isinstance(route, PlannedRoute):
            yield f"plan[{index}] is a {type(route).__name__}; it must be a PlannedRoute"
            continue
        if not (faults := list_faults(route, "order_ids")):
            faults += whole_faults("copy", route.copy, 2**31 - 1)
            faults += whole_faults("locked", route.locked, len(route.order_ids))
            if (first := route_of.setdefault((route.vehicle_id, route.copy), index)) != index:
                faults.append(
                    f"copy {route.copy} of {quoted(route.vehicle_id)} is also plan[{first}]'s"
                )
            for id, visits in Counter(route.order_ids).items():
                if (first := route_of.setdefault(id, index)) != index or visits > 2:
                    where = (
                        f"which is also in plan[{first}]" if first != index else f"{visits} times"
                    )
                    faults.append(f"order_ids has {quoted(id)}, {where}")
        yield from (f"plan[{index}].{fault}" for fault in faults)


def scenario_faults(instance: Dispatch, scenario: Scenario, order_ids: Container[str]) -> list[str]:
    """The instance itself is well formed."""
    if faults := list_faults(
        scenario, "add_orders", "remove_orders", "add_vehicles", "remove_vehicles"
    ):
        return faults
    n, vehicle_ids = len(instance.places), {vehicle.id for vehicle in instance.vehicles}
    faults += count_faults("add_orders", scenario.add_orders, MOST_ORDERS)
    faults += count_faults("add_vehicles", scenario.add_vehicles, MOST_VEHICLES)
    named = vehicle_ids | {getattr(each, "id", "") for each in scenario.add_vehicles}
    for field, known, kind in (("vehicles", vehicle_ids, Vehicle), ("orders", order_ids, Order)):
        removed, added = {*getattr(scenario, f"remove_{field}")}, set[str]()
        unknown = sorted(map(quoted, (id for id in removed if id not in known)))
        faults += [f"remove_{field} has {id}, which the instance lacks" for id in unknown]
        for index, part in enumerate(getattr(scenario, f"add_{field}")):
            if not isinstance(part, kind):
                return [
                    f"add_{field}[{index}] is a {type(part).__name__}; it must be a {kind.__name__}"
                ]
            own = [
                *(
                    order_faults(part, n, named)
                    if isinstance(part, Order)
                    else vehicle_faults(part, n)
                )
            ]
            if part.id in added or (part.id in known and part.id not in removed):
                own.append("id is taken; to replace what has it, remove that too")
            faults += [f"{name_of(f'add_{field}', index, part)}.{fault}" for fault in own]
            added.add(part.id)
    return faults[:MOST_LISTED] or _joint_faults(instance, scenario)


def _joint_faults(instance: Dispatch, scenario: Scenario) -> list[str]:
    """Of what it adds, beside the instance. Its dimensions and its speeds hold for all
    scenarios."""
    sized = chain((v.capacity for v in instance.vehicles), (o.load for o in instance.orders))
    count, faults = next(filter(None, map(len, sized)), 0), []
    for field, name in (("add_vehicles", "capacity"), ("add_orders", "load")):
        for index, part in enumerate(getattr(scenario, field)):
            if len(values := getattr(part, name)) not in (0, count):
                own = f"{name_of(field, index, part)}.{name}"
                faults.append(f"{own} has {len(values)} dimensions, and the instance has {count}")
    if isinstance(instance.places, LatLng) and instance.durations is None:
        kept = [each for each in instance.vehicles if each.id not in scenario.remove_vehicles]
        if any(each.speed is None for each in (*kept, *scenario.add_vehicles)):
            orders = [*instance.orders, *scenario.add_orders]
            faults += fleet_faults(
                Dispatch(instance.places, [*kept, *scenario.add_vehicles], orders)
            )
    return faults
