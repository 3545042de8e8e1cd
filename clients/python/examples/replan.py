"""A day of re-planning: python replan.py [HOST:PORT]

Places are in kilometres, times in minutes since midnight, and costs in kilometres driven.
"""

import sys
from dataclasses import replace

import numpy as np

from apportion import (
    Client,
    Dispatch,
    Order,
    PlannedRoute,
    Result,
    Route,
    Scenario,
    Stop,
    Vehicle,
    VisitKind,
    plan_of,
)

HOUR, DEPOT = 60, 0
CHANGE_COST = 2  # An order changes van only if that saves this much.
VAN = Vehicle(
    "van", count=6, start=DEPOT, end=DEPOT, capacity=[16], shift=(8 * HOUR, 18 * HOUR), speed=0.5
)


def on_the_road(
    route: Route, now: float, orders: dict[str, Order]
) -> tuple[Vehicle, list[Order], PlannedRoute]:
    """A van from its next visit on, as a vehicle of its own, with what it still has to do."""
    done = [visit for visit in route.visits[:-1] if (visit.arrival or 0) <= now]
    last, name = done[-1], f"van {route.copy + 1}"
    leaves = max(last.departure or 0, now)
    van = replace(VAN, id=name, count=1, start=last.place, shift=(leaves, VAN.shift[1]))
    ids = [v.order_id for v in route.visits[len(done) :] if v.kind == VisitKind.DELIVERY]
    # A delivery boards at its route's start, so tying it to the van says that it is on board.
    aboard = [replace(orders[id], vehicle_ids=[name]) for id in ids]
    return van, aboard, PlannedRoute(name, ids)


def report(title: str, result: Result) -> None:
    late = sum(visit.lateness for route in result.routes for visit in route.visits)
    print(
        f"{title}: {result.status.name}, {len(result.routes)} vans, cost {result.objective:.1f}, "
        f"{len(result.changed_order_ids)} orders moved, {late:.0f} minutes late"
    )


def main(client: Client) -> None:
    def solve(day: Dispatch) -> Result:
        return client.solve([day]).results[0]

    rng = np.random.default_rng(1)
    places = np.vstack([(10, 10), 20 * rng.random((62, 2))])
    orders = {}
    for place in range(1, 62):
        opens = HOUR * int(rng.integers(8, 14))
        stop = Stop(place, 10, [(opens, opens + 2 * HOUR)], late_cost=1, max_late=2 * HOUR)
        orders[f"parcel {place}"] = Order(f"parcel {place}", load=[1], delivery=stop)

    *early, _ = orders.values()
    morning = solve(Dispatch(places, [VAN], early))
    report("06:00, the first plan", morning)

    plan = plan_of(morning.routes)
    loaded = solve(Dispatch(places, [VAN], orders.values(), plan=plan, change_cost=CHANGE_COST))
    report("07:30, one more parcel", loaded)

    vans, aboard, plan = list[Vehicle](), list[Order](), []
    for route in loaded.routes:
        van, own, planned = on_the_road(route, 11 * HOUR, orders)
        vans, aboard, plan = [*vans, van], [*aboard, *own], [*plan, planned]
    report("11:00, on the road", solve(Dispatch(places, vans, aboard, plan=plan)))

    vans[0] = replace(vans[0], shift=(vans[0].shift[0] + 2 * HOUR, VAN.shift[1]))
    asked = Order("return", load=[1], pickup=Stop(62, 5, [(13 * HOUR, 15 * HOUR)]))
    what_ifs = [Scenario("a return to collect", add_orders=[asked])]
    delayed = solve(Dispatch(places, vans, aboard, plan=plan, scenarios=what_ifs))
    report("11:05, a van is two hours behind", delayed)
    for each in delayed.scenarios:
        print(f"What if there is {each.id}: {each.status.name}, {each.objective_change:+.1f}")


if __name__ == "__main__":
    with Client(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:50051") as connected:
        main(connected)
