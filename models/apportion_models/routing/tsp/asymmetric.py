"""Extra starts for a tour on an asymmetric matrix."""

from typing import NamedTuple

import numpy as np

from apportion_models.jit import Array
from apportion_models.routing.data import ProblemData
from apportion_models.routing.evaluation import route_length
from apportion_models.routing.neighbours import K
from apportion_models.routing.policy.chain import Chain
from apportion_models.routing.tsp.assignment import Assignment, assign, dive, patch


class AsymmetricParams(NamedTuple):
    assignment_moves_factor: float = 0.04
    assignment_moves_power: float = 2.5
    """A best assignment takes about factor * n ** power moves. It is begun if twice that is
    left."""
    assignment_share: float = 0.8
    """Of the budget, after which it is given up."""
    diving_share: float = 0.5
    """Of what is left then, for other assignments."""
    close_to_bound: float = 1.12
    """Times the assignment's cost. On road networks the first tour is well above this, and dives do
    not pay."""
    tours_kept: int = 8
    one_way_factor: int = 2
    """An edge that is this much longer the other way counts as one-way."""
    most_one_way_share: float = 0.25
    """With more such edges, the symmetric version is no fair picture."""


PARAMS = AsymmetricParams()


def assignment_tours(chain: Chain) -> list[Array]:
    """The best few, best first; none if the chain's budget is too small."""
    metric, meter, n = chain.data.metric, chain.meter, chain.n
    if 2 * PARAMS.assignment_moves_factor * n**PARAMS.assignment_moves_power > meter.moves_until(
        1.0
    ):
        return []
    if not len(chain.best):  # The assignment may use up the budget and give nothing.
        chain.draw(1)
    costs, ban = metric.matrix.copy(), 2 * float(metric.matrix.max()) or 1.0
    np.fill_diagonal(costs, ban)
    root, done = Assignment(np.full(n, -1), np.full(n, -1), costs.min(axis=0)), 0
    until = meter.after(PARAMS.assignment_share)
    while done < n:
        if meter.progress >= until:
            return []
        done, moves = assign(costs, root, done, meter.slice(until))
        meter.charge(moves)
    bound, until = costs[np.arange(n), root.successor].sum(), meter.after(PARAMS.diving_share)
    (tour, moves), tours = patch(costs, root.successor), {}
    while True:
        meter.charge(moves)
        tours[route_length(metric, tour)] = tour
        tours = dict(sorted(tours.items())[: PARAMS.tours_kept])
        best = min(tours)
        promising = bound < best < PARAMS.close_to_bound * bound or bound < metric.no_road <= best
        if not promising or meter.progress >= until:
            chain.offer(tours[best], best)
            return list(tours.values())
        tour, moves = dive(costs, root, ban, chain.new_key())


def two_way_version(data: ProblemData) -> ProblemData | None:
    """The instance with each pair's mean distance, if that is a fair picture of it, as on most road
    networks. Its search can reverse paths, which one-way moves cannot."""
    metric, graph, _, _ = data
    if metric.end == 0:  # Driven the other way, such a route is another route.
        return None
    there = graph.lengths[:, :K]
    back = metric.matrix[graph.neighbours[:, :K], np.arange(len(there))[:, None]]
    if (
        back > PARAMS.one_way_factor * there + graph.scale[:, None]
    ).mean() > PARAMS.most_one_way_share:
        return None
    mean = (metric.matrix + metric.matrix.T) / 2
    lengths = np.take_along_axis(mean, graph.neighbours, axis=1)
    lengths[np.isinf(graph.lengths)] = np.inf
    metric, graph = metric._replace(matrix=mean, symmetric=True), graph._replace(lengths=lengths)
    return data._replace(metric=metric, graph=graph)
