"""Extra starts for a tour on an asymmetric matrix."""

import numpy as np

from apportion_models.chain import Chain
from apportion_models.kernels.appraisal import route_length
from apportion_models.kernels.jit import Array
from apportion_models.kernels.neighbours import K
from apportion_models.kernels.search.assignment import Assignment, assign, dive, patch
from apportion_models.progress import Prepared

# A best assignment takes about factor * n ** power moves. It is begun if twice that is left.
_MOVES_FACTOR, _MOVES_POWER = 0.04, 2.5
_MOST_FOR_ASSIGNING, _FOR_DIVING = 0.8, 0.5
_CLOSE_TO_BOUND = 1.12  # On road networks the first tour is well above this, and dives do not pay.
_KEPT = 8
_MOST_DETOUR, _MOST_ONE_WAY = 2, 0.25  # At most this share of edges is much longer the other way.


def assignment_tours(chain: Chain) -> list[Array]:
    """The best few, best first; none if the chain's budget is too small."""
    metric, meter, n = chain.terrain.metric, chain.meter, chain.n
    if 2 * _MOVES_FACTOR * n**_MOVES_POWER > meter.moves_until(1.0):
        return []
    if not len(chain.best):  # The assignment may use up the budget and give nothing.
        chain.draw(1)
    costs, ban = metric.matrix.copy(), 2 * float(metric.matrix.max()) or 1.0
    np.fill_diagonal(costs, ban)
    root, done = Assignment(np.full(n, -1), np.full(n, -1), costs.min(axis=0)), 0
    until = meter.after(_MOST_FOR_ASSIGNING)
    while done < n:
        if meter.progress >= until:
            return []
        done, moves = assign(costs, root, done, meter.slice(until))
        meter.charge(moves)
    bound, until = costs[np.arange(n), root.successor].sum(), meter.after(_FOR_DIVING)
    (tour, moves), tours = patch(costs, root.successor), {}
    while True:
        meter.charge(moves)
        tours[route_length(metric, tour)] = tour
        tours = dict(sorted(tours.items())[:_KEPT])
        best = min(tours)
        promising = bound < best < _CLOSE_TO_BOUND * bound or bound < metric.no_road <= best
        if not promising or meter.progress >= until:
            chain.offer(tours[best], best)
            return list(tours.values())
        tour, moves = dive(costs, root, ban, chain.new_key())


def two_way_version(chain: Chain) -> Prepared | None:
    """The instance with each pair's mean distance, if that is a fair picture of it, as on most road
    networks. Its search can reverse paths, which one-way moves cannot."""
    metric, graph, _, _ = chain.terrain
    if metric.end == 0:  # Driven the other way, such a route is another route.
        return None
    there = graph.lengths[:, :K]
    back = metric.matrix[graph.neighbours[:, :K], np.arange(chain.n)[:, None]]
    if (back > _MOST_DETOUR * there + graph.scale[:, None]).mean() > _MOST_ONE_WAY:
        return None
    mean = (metric.matrix + metric.matrix.T) / 2
    lengths = np.take_along_axis(mean, graph.neighbours, axis=1)
    lengths[np.isinf(graph.lengths)] = np.inf
    metric, graph = metric._replace(matrix=mean, symmetric=True), graph._replace(lengths=lengths)
    return Prepared(chain.terrain._replace(metric=metric, graph=graph), chain.prepared.encode)
