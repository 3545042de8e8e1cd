"""Takes over some neighbouring routes from another good plan, as in Nagata and Kobayashi's
selective route exchange (2010). The plan's own routes that they mostly replace are emptied."""

import numpy as np

from apportion_models.arrays import Indices
from apportion_models.declared import step
from apportion_models.jit import kernel, shared_step, unsigned
from apportion_models.routing.fleet.itinerary import RELOAD, START, STOP, unpacked
from apportion_models.routing.fleet.plan.edits import (
    drop_empty_trips,
    insert,
    insert_reload,
    remove,
    spare_vehicle,
    touch,
    update_route,
)
from apportion_models.routing.fleet.plan.state import (
    NOWHERE,
    Index,
    Plan,
    draw,
    is_routed,
    start_of,
)
from apportion_models.routing.fleet.search.ruin import empty_route, open_gap


@kernel
def add_donor(plan: Plan, itinerary: Indices) -> None:
    count, first = len(plan.donor_routes), max(len(plan.donors) - 1, 0)
    routes, steps = (
        np.full((count + 1, plan.n), NOWHERE),
        np.zeros(first + len(itinerary) + 1, np.uint32),
    )
    for row in range(count):
        for stop in range(plan.n):
            routes[row, stop] = plan.donor_routes[row, stop]
    begins = first
    for place in range(len(steps) - 1):
        steps[place] = plan.donors[place] if place < first else itinerary[place - first]
        what, number, _ = unpacked(steps[place])
        begins = place if what == START else begins
        if what == STOP and place >= first:
            routes[count, number] = begins
    plan.donors, plan.donor_routes = steps, routes


@step
def _remove_stops_of(plan: Plan, begins: Index) -> bool:
    """Those of a donor's route. Returns whether they were not that very route already."""
    place, vehicle, is_new = begins + 1, NOWHERE, False
    while unpacked(plan.donors[place])[0] != START:
        what, stop, _ = unpacked(plan.donors[place])
        if what == STOP and is_routed(plan, stop):
            link = plan.links[stop]
            is_new |= link.before < plan.n or vehicle not in (NOWHERE, link.vehicle)
            vehicle = link.vehicle
            open_gap(plan, vehicle, link.before)
            remove(plan, stop)
        place += 1
    return is_new or vehicle == NOWHERE or plan.vehicles[vehicle].stops > 0


@step
def _left_behind(plan: Plan) -> Index:
    """A stop of the route that has lost the largest share of its stops, but not all; or 0."""
    stop, least = unsigned(0), 1.0
    for index in range(plan.touched_count):
        vehicle = plan.touched[index]
        stops = plan.vehicles[vehicle].stops
        if stops and stops < least * plan.logged_vehicles[index].stops:
            least, stop = stops / plan.logged_vehicles[index].stops, start_of(plan, vehicle)
            for _ in range(1 + draw(plan, stops)):
                stop = plan.links[stop].after
    return stop if stop < plan.n else unsigned(0)


@step
def _add_route(plan: Plan, begins: Index) -> bool:
    vehicle = spare_vehicle(plan, unpacked(plan.donors[begins])[1])
    if vehicle == NOWHERE:
        return False
    touch(plan, vehicle)
    place, previous = begins + 1, start_of(plan, vehicle)
    while unpacked(plan.donors[place])[0] != START:
        what, number, detail = unpacked(plan.donors[place])
        if what == STOP:
            insert(plan, number, previous, plan.stops[number].first_window + detail)
        elif what == RELOAD:
            insert_reload(plan, number, previous)
        previous, place = (
            plan.links[previous].after if what in (STOP, RELOAD) else previous,
            place + 1,
        )
    open_gap(plan, vehicle, NOWHERE)
    return True


@shared_step
def exchange_routes(plan: Plan, stop: Index, most: int) -> bool:
    """Beginning with a donor's route through that stop. Returns whether the move can go on."""
    donor, count, taken = draw(plan, len(plan.donor_routes)), 0, plan.buffer
    for _ in range(1 + draw(plan, min(most, len(taken)))):
        begins = plan.donor_routes[donor, stop]
        if begins == NOWHERE:
            break
        if not (_remove_stops_of(plan, begins) or count):
            return False
        taken[count], count, stop = begins, count + 1, _left_behind(plan)
    for index in range(plan.touched_count):
        vehicle = plan.touched[index]
        if 2 * plan.vehicles[vehicle].stops < plan.logged_vehicles[index].stops:
            empty_route(plan, vehicle)
        if plan.uses.reloads:
            drop_empty_trips(plan, vehicle)
        if not plan.vehicles[vehicle].stops:
            update_route(plan, vehicle)
    is_whole = count > 0
    for index in range(count):
        is_whole = is_whole and _add_route(plan, taken[index])
    return is_whole
