"""What a route pays for visits that start after they are due. That does not fit a segment, so the
route is driven through, as early as it can be. A break is taken while the vehicle would wait, or
else as late as it may be."""

from apportion_models.declared import step
from apportion_models.jit import shared_step
from apportion_models.routing.fleet.model import Kind
from apportion_models.routing.fleet.plan.state import (
    Index,
    Placement,
    Plan,
    end_of,
    length_between,
    start_of,
)
from apportion_models.routing.fleet.plan.timing import break_segment, travel_time
from apportion_models.routing.time_windows import OPENS


@step
def _start_after_breaks(
    plan: Plan, kind: Kind, taken: int, arrival: float, opens: float, service: float
) -> tuple[float, int]:
    """And the breaks taken by then."""
    while taken < kind.break_count:
        rest = break_segment(plan, kind, taken)
        rested = max(arrival, rest.earliest) + rest.duration
        if rested > opens and max(arrival, opens) + service <= rest.latest:
            break
        arrival, taken = rested, taken + 1
    return max(arrival, opens), taken


@shared_step
def late_cost(plan: Plan, vehicle: Index, order: Index, placement: Placement) -> float:
    """With one more order at that placement, unless `order` is 0."""
    links, kind, node = plan.links, plan.kinds[plan.vehicles[vehicle].kind], start_of(plan, vehicle)
    now, here, taken, cost, on_route = links[node].opens, kind.start, 0, 0.0, node
    while taken < kind.break_count and break_segment(plan, kind, taken).latest < now:
        rest = break_segment(plan, kind, taken)
        now, taken = max(now, rest.earliest + rest.duration), taken + 1
    partner = plan.stops[order].partner
    while True:
        if order and node == placement.previous:
            node, opens = order, plan.windows[placement.window, OPENS]
        elif partner and node == placement.second_previous:
            node, opens = partner, plan.windows[placement.second_window, OPENS]
        else:
            node = on_route = links[on_route].after
            opens = links[node].opens
        if node == end_of(plan, vehicle):
            return cost
        place, service = links[node].place, links[node].service
        arrival = now + travel_time(plan, kind, here, place, length_between(plan, here, place))
        start, taken = _start_after_breaks(plan, kind, taken, arrival, opens, service)
        if node < plan.n:
            cost += plan.stops[node].late_cost * max(start - plan.stops[node].due, 0.0)
        now, here = start + service, place
