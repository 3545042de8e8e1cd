"""A plain route, for when there is no time to build the graph and run the encoder."""

import numpy as np

from apportion_models.kernels.appraisal import appraised
from apportion_models.kernels.curve import CURVED_STOPS, curve_keys
from apportion_models.kernels.jit import Array, Real, kernel, portable
from apportion_models.kernels.metric import MATRIX, Metric, distance, distances
from apportion_models.kernels.rules import QUOTA, Rules, allows, carry, has_enough, set_out
from apportion_models.kernels.sketch import draw_sketch

FROM_DEPOT = np.zeros(1, np.uint32)
_WINDOW = 128


def window_for(metric: Metric, n: int) -> int:
    """How many waiting stops a step looks at. With coordinates, few enough to stay linear."""
    return n if metric.kind == MATRIX else _WINDOW


@kernel
def _waiting_stops(metric: Metric, n: int, beginning: Array, window: int) -> Array:
    """The stops that are not in `beginning`, along the curve from where it ends."""
    curve = np.arange(n)
    if window < n <= CURVED_STOPS:
        curve = np.argsort(curve_keys(draw_sketch(metric, n)))
    used, waiting, count, first = np.zeros(n, np.bool_), np.empty(n, np.uint32), 0, 0
    for stop in beginning:
        used[stop] = True
    last = beginning[-1]
    if last == 0 and n > CURVED_STOPS:  # The depot's number is not its place on the curve.
        last = np.uint32(
            1 + np.argmin(distances(metric, np.zeros(n - 1, np.int64), np.arange(1, n)))
        )
    while curve[first] != last:
        first += 1
    for place in range(n):
        stop = waiting[count] = curve[(first + place) % n]
        count += not used[stop]
    return waiting[:count]


@portable
def _rate(rules: Rules, here: Real, stop: Real, leg: Real) -> Real:
    if rules.kind != QUOTA:
        return leg / rules.worth[stop]
    net = leg + (rules.home[stop] - rules.home[here]) / 2 - rules.prizes[stop]
    return max(net, leg / 8) / (rules.loads[stop] * rules.per_load + 1e-9)


@kernel
def construct(metric: Metric, rules: Rules, beginning: Array, window: int) -> tuple[Array, float]:
    """Go on from `beginning`, always to the stop with the least distance per prize among the next
    `window` along the curve. Returns the stops and the cost."""
    route, haul = np.zeros(2 * len(rules.prizes), np.uint32), set_out(rules, rules.spare)
    for size in range(1, len(beginning)):
        here, route[size] = route[size - 1], beginning[size]
        haul = carry(rules, haul, here, route[size], distance(metric, here, route[size]))
    waiting, size = _waiting_stops(metric, len(rules.prizes), beginning, window), len(beginning)
    first, end = 0, len(waiting)
    while first < end:
        here, choice, least, seen = route[size - 1], -1, np.inf, min(first + window, end)
        may_end = rules.kind == QUOTA and has_enough(rules, haul)
        if may_end and haul.length + distance(metric, here, route[0]) <= rules.limit:
            break
        for place in range(first, seen):
            stop = waiting[place]
            leg = distance(metric, here, stop)
            rate = _rate(rules, here, stop, leg)
            if rate < least and allows(rules, haul, here, stop, leg, rules.home[stop]):
                choice, least = place, rate
        if choice < 0 and not rules.visit_all:  # Drop the window, for stops from the curve's end.
            for place in range(min(seen - first, end - seen)):
                waiting[first + place] = waiting[end - 1 - place]
            end -= seen - first
            continue
        if choice >= 0 or here == 0:  # Otherwise the next vehicle sets out.
            choice = max(choice, first)
            route[size], waiting[choice], first = waiting[choice], waiting[first], first + 1
        haul = carry(rules, haul, here, route[size], distance(metric, here, route[size]))
        size += 1
    return appraised(metric, rules, route[:size])
