"""A plain route, for when there is no time to build the graph and run the encoder."""

import numpy as np

from apportion_models.kernels.jit import Array, kernel, whole
from apportion_models.kernels.metric import MATRIX, Metric, distance
from apportion_models.kernels.rules import Rules
from apportion_models.kernels.sketch import draw_sketch

_WINDOW = 128  # With coordinates, a step looks at this many waiting stops.
_CURVE_BITS = 12


@kernel
def _curve_order(sketch: Array) -> Array:
    """The stops along a Hilbert curve, on which near stops are mostly near in order."""
    side = 1 << _CURVE_BITS
    low = sketch.min()
    cells = (side - 1) / (sketch.max() - low + 1e-6)
    keys = np.zeros(len(sketch), np.int64)
    for i in range(len(sketch)):
        x, y = whole((sketch[i, 0] - low) * cells), whole((sketch[i, 1] - low) * cells)
        for bit in range(_CURVE_BITS - 1, -1, -1):
            right, up = x >> bit & 1, y >> bit & 1
            keys[i] = 4 * keys[i] + (3 * right ^ up)
            if not up:
                x, y = (side - 1 - y, side - 1 - x) if right else (y, x)
    return np.argsort(keys)


@kernel
def construct(metric: Metric, rules: Rules) -> tuple[Array, float]:
    """Always go to the stop with the least distance per prize. Returns the stops and the cost."""
    n = len(rules.prizes)
    window = n if metric.kind == MATRIX else _WINDOW
    curve = np.arange(n) if n <= window else _curve_order(draw_sketch(metric, n))
    route, depot = np.empty(n, np.uint32), np.argmin(curve)
    for place in range(n):
        route[place] = curve[(depot + place) % n]
    size, end, length, prize = 1, n, 0.0, rules.prizes[0]
    while size < end:
        choice, least, seen = -1, np.inf, min(size + window, end)
        for place in range(size, seen):
            stop = route[place]
            leg = distance(metric, route[size - 1], stop)
            rate = leg / rules.worth[stop]
            if rate < least and (
                rules.visit_all or length + leg + distance(metric, stop, 0) <= rules.limit
            ):
                choice, least = place, rate
        if choice < 0:  # Nothing in the window fits: replace it with stops from the curve's end.
            kept = min(seen - size, end - seen)
            for place in range(kept):
                route[size + place] = route[end - 1 - place]
            end -= seen - size
            continue
        route[size], route[choice] = route[choice], route[size]
        length += distance(metric, route[size - 1], route[size])
        size, prize = size + 1, prize + rules.prizes[route[size]]
    cost = length + distance(metric, route[size - 1], 0) if rules.visit_all else -prize
    return route[:size], cost
