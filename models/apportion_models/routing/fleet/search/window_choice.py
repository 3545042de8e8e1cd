"""Chooses the windows of a route whose order is given, by branch and bound. A stop that has no
window yet is open from its first to its last, which bounds the cost from below."""

from apportion_models.declared import step
from apportion_models.jit import unsigned
from apportion_models.routing.fleet.plan.edits import update, update_route
from apportion_models.routing.fleet.plan.state import NOWHERE, Index, Plan, end_of, start_of
from apportion_models.routing.fleet.plan.totals import unbounded
from apportion_models.routing.time_windows import CLOSES, OPENS

_MOST_TRIES = 16  # For each window on the route.


@step
def _next_choice(plan: Plan, node: Index, is_forward: bool) -> Index:
    """The next stop that has several windows, or the start or end of the route."""
    while True:
        node = plan.links[node].after if is_forward else plan.links[node].before
        if plan.n <= node < plan.first_reload:
            return unsigned(node)
        if node < plan.n and plan.stops[node].first_window + 1 < plan.stops[node].end_window:
            return unsigned(node)


@step
def _set_window(plan: Plan, stop: Index, window: Index) -> None:
    link = plan.links[stop]
    link.window, link.opens, link.closes = window, plan.stops[stop].opens, plan.stops[stop].closes
    if window != NOWHERE:
        link.opens, link.closes = plan.windows[window, OPENS], plan.windows[window, CLOSES]


@step
def choose_windows(plan: Plan, vehicle: Index) -> None:
    """The plan is strict, and this move has logged all of the route's stops."""
    state, start, chosen, tries = plan.vehicles[vehicle], start_of(plan, vehicle), plan.buffer, 0
    stop = first = _next_choice(plan, start, True)
    while stop != end_of(plan, vehicle):
        chosen[stop] = plan.links[stop].window
        tries += _MOST_TRIES * (plan.stops[stop].end_window - plan.stops[stop].first_window)
        _set_window(plan, stop, NOWHERE)
        stop = _next_choice(plan, stop, True)
    if not tries:
        return
    update_route(plan, vehicle)
    stop, least = first, unbounded(plan)
    while stop != start and tries:
        window, tries = plan.links[stop].window, tries - 1
        window = plan.stops[stop].first_window if window == NOWHERE else window + 1
        is_exhausted = window == plan.stops[stop].end_window
        _set_window(plan, stop, NOWHERE if is_exhausted else window)
        update(plan, vehicle, stop, stop)
        if is_exhausted:
            stop = _next_choice(plan, stop, False)
        elif state.cost + state.penalty < least:
            following = _next_choice(plan, stop, True)
            if following < plan.n:
                stop = following
                continue
            least, following = state.cost, first
            while following < plan.n:
                chosen[following] = plan.links[following].window
                following = _next_choice(plan, following, True)
    while first < plan.n:
        _set_window(plan, first, chosen[first])
        first = _next_choice(plan, first, True)
    update_route(plan, vehicle)
