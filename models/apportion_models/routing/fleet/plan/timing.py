"""Keeps a segment for every beginning and every ending of each route, so that a change in the
middle is judged in constant time.

A stop with several windows is in one of them, which is chosen when it is inserted. Breaks are not
nodes. A route's beginning has a segment for each number of breaks that may have been taken by then,
and so has its ending. These are the layers: layer k of a prefix holds the first k breaks, and layer
k of a suffix the others.
"""

import numpy as np

from apportion_models.declared import inlined, step
from apportion_models.jit import unsigned
from apportion_models.routing.fleet.model import Kind
from apportion_models.routing.fleet.plan.segments import (
    Segment,
    ends_sooner,
    join,
    read,
    starts_later,
    write,
)
from apportion_models.routing.fleet.plan.state import Index, Plan, end_of, start_of
from apportion_models.routing.time_windows import CLOSES, OPENS, SERVICE


@inlined
def travel_time(plan: Plan, kind: Kind, a: Index, b: Index, length: float) -> float:
    """Between two places that are `length` apart."""
    return float((plan.durations[a, b] if plan.uses.durations else length) * kind.pace)


@inlined
def leg_time(plan: Plan, kind: Kind, node: Index) -> float:
    link = plan.links[node]
    return travel_time(plan, kind, link.place, plan.links[link.after].place, link.leg)


@inlined
def own_segment(plan: Plan, node: Index) -> Segment:
    link = plan.links[node]
    return Segment(link.service, 0.0, link.opens, link.closes)


@inlined
def window_segment(plan: Plan, stop: Index, window: Index) -> Segment:
    windows = plan.windows
    return Segment(plan.stops[stop].service, 0.0, windows[window, OPENS], windows[window, CLOSES])


@inlined
def break_segment(plan: Plan, kind: Kind, number: int) -> Segment:
    breaks, row = plan.breaks, unsigned(kind.first_break + number)
    return Segment(breaks[row, SERVICE], 0.0, breaks[row, OPENS], breaks[row, CLOSES])


@inlined
def prefix(plan: Plan, node: Index, layer: Index) -> Segment:
    return read(plan.prefixes[node * plan.layers + layer])


@inlined
def suffix(plan: Plan, node: Index, layer: Index) -> Segment:
    return read(plan.suffixes[node * plan.layers + layer])


@step
def begin_prefix(plan: Plan, kind: Kind, target: Index, opens: float) -> None:
    """At the start. A break that is over before the vehicle leaves only holds it back."""
    for layer in range(kind.break_count + 1):
        if layer:
            rest = break_segment(plan, kind, layer - 1)
            opens = max(opens, rest.earliest + rest.duration)
        write(plan.prefixes[target * plan.layers + layer], Segment(0.0, 0.0, opens, np.inf))


@inlined
def extend(
    plan: Plan, kind: Kind, source: Index, target: Index, travel: float, own: Segment
) -> None:
    """Make `target`'s prefix of `source`'s, and one more node. The two may be the same."""
    if kind.break_count:
        _extend_with_breaks(plan, kind, source, target, travel, own)
    else:
        write(plan.prefixes[target * plan.layers], join(prefix(plan, source, 0), travel, own))


@step
def _extend_with_breaks(
    plan: Plan, kind: Kind, source: Index, target: Index, travel: float, own: Segment
) -> None:
    arrived = served = own
    for layer in range(kind.break_count + 1):
        duration, warp, earliest, latest = prefix(plan, source, layer)
        driven = Segment(duration + travel, warp, earliest, latest)
        if layer:
            rest = break_segment(plan, kind, layer - 1)
            arrived = ends_sooner(driven, join(arrived, 0.0, rest))
            served = ends_sooner(join(arrived, 0.0, own), join(served, 0.0, rest))
        else:
            arrived, served = driven, join(driven, 0.0, own)
        write(plan.prefixes[target * plan.layers + layer], served)


@step
def _precede_with_breaks(plan: Plan, kind: Kind, node: Index, travel: float) -> None:
    own = leaving = serving = own_segment(plan, node)
    for layer in range(kind.break_count, -1, -1):
        duration, warp, earliest, latest = suffix(plan, plan.links[node].after, layer)
        driven = Segment(duration + travel, warp, earliest - travel, latest - travel)
        if layer < kind.break_count:
            rest = break_segment(plan, kind, layer)
            leaving = starts_later(driven, join(rest, 0.0, leaving))
            serving = starts_later(join(own, 0.0, leaving), join(rest, 0.0, serving))
        else:
            leaving, serving = driven, join(own, 0.0, driven)
        write(plan.suffixes[node * plan.layers + layer], serving)


@inlined
def overtime(kind: Kind, route: Segment) -> float:
    return float(route.warp + max(route.duration - route.warp - kind.max_duration, 0.0))


@inlined
def time_cost(plan: Plan, kind: Kind, route: Segment) -> float:
    return float(kind.cost_per_time * route.duration + plan.rates.overtime * overtime(kind, route))


@inlined
def close(plan: Plan, kind: Kind, source: Index, travel: float, following: Index) -> Segment:
    """The whole route of `source`'s prefix and `following`'s suffix."""
    if kind.break_count:
        return _close_with_breaks(plan, kind, source, travel, following)
    return join(prefix(plan, source, 0), travel, suffix(plan, following, 0))


@step
def _close_with_breaks(
    plan: Plan, kind: Kind, source: Index, travel: float, following: Index
) -> Segment:
    """A layer keeps only one of its ways, so those with no break on the road are tried too."""
    unbroken = join(prefix(plan, source, 0), travel, suffix(plan, following, kind.break_count))
    best = Segment(0.0, np.inf, 0.0, 0.0)
    for layer in range(kind.break_count + 1):
        layered = join(prefix(plan, source, layer), travel, suffix(plan, following, layer))
        for route in (layered, between_breaks(plan, kind, unbroken, layer)):
            if time_cost(plan, kind, route) < time_cost(plan, kind, best):
                best = route
    return best


@step
def between_breaks(plan: Plan, kind: Kind, route: Segment, before: int) -> Segment:
    """The route, if so many breaks come before it, and the others after it."""
    opens, closes = 0.0, np.inf
    for number in range(kind.break_count):
        rest = break_segment(plan, kind, number)
        if number < before:
            opens = max(opens, rest.earliest + rest.duration)
        else:
            closes = min(closes, rest.latest)
    begun = join(Segment(0.0, 0.0, opens, np.inf), 0.0, route)
    return join(begun, 0.0, Segment(0.0, 0.0, 0.0, closes))


@step
def _update_releases(plan: Plan, kind: Kind, vehicle: Index) -> None:
    links, start = plan.links, start_of(plan, vehicle)
    node, release = end_of(plan, vehicle), 0.0
    while node != start:
        node = links[node].before
        plan.releases[node] = release
        if node < plan.n:
            release = max(release, plan.stops[node].release)
        else:
            links[node].opens, release = max(release, kind.opens), 0.0


@step
def update_times(plan: Plan, vehicle: Index, first: Index, last: Index) -> Segment:
    """After a change to the nodes from `first` to `last`. Returns the whole route."""
    links, kind = plan.links, plan.kinds[plan.vehicles[vehicle].kind]
    start, end = start_of(plan, vehicle), end_of(plan, vehicle)
    if plan.uses.releases:
        _update_releases(plan, kind, vehicle)
        first, last = start, end
    if first == start:
        begin_prefix(plan, kind, start, links[start].opens)
        first = links[start].after
    if last == end:
        closes, last = kind.closes, links[end].before
        for layer in range(kind.break_count, -1, -1):
            if layer < kind.break_count:  # One that can begin after the end only hurries it.
                closes = min(closes, break_segment(plan, kind, layer).latest)
            write(plan.suffixes[end * plan.layers + layer], Segment(0.0, 0.0, 0.0, closes))
    node = links[first].before
    if kind.break_count:
        while first != end:
            extend(plan, kind, node, first, leg_time(plan, kind, node), own_segment(plan, first))
            node, first = first, links[first].after
        while last != start:
            _precede_with_breaks(plan, kind, last, leg_time(plan, kind, last))
            last = links[last].before
    else:  # The running segments stay in registers.
        segment = prefix(plan, node, 0)
        while first != end:
            segment = join(segment, leg_time(plan, kind, node), own_segment(plan, first))
            write(plan.prefixes[first * plan.layers], segment)
            node, first = first, links[first].after
        segment = suffix(plan, links[last].after, 0)
        while last != start:
            segment = join(own_segment(plan, last), leg_time(plan, kind, last), segment)
            write(plan.suffixes[last * plan.layers], segment)
            last = links[last].before
    return close(plan, kind, node, leg_time(plan, kind, node), end)


@step
def prefix_if_released(plan: Plan, kind: Kind, previous: Index, release: float) -> Index:
    """The node whose prefix is that of `previous`, if its trip cannot begin before `release`."""
    links, node = plan.links, previous
    while node < plan.n:
        node = links[node].before
    if release <= links[node].opens:
        return previous
    if node < plan.first_reload:
        begin_prefix(plan, kind, 0, release)
    else:
        before, own = links[node].before, Segment(kind.reload_time, 0.0, release, np.inf)
        extend(plan, kind, before, 0, leg_time(plan, kind, before), own)
    while node != previous:
        extend(plan, kind, 0, 0, leg_time(plan, kind, node), own_segment(plan, links[node].after))
        node = links[node].after
    return 0
