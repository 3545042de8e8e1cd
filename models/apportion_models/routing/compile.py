"""What the routing problems share in turning a valid instance into `Constraints`."""

import math
from functools import lru_cache

import numpy as np

from apportion.instances import (
    Routing,
)
from apportion_models.jit import Array
from apportion_models.routing.constraints import SELECTION, TOUR, Constraints
from apportion_models.routing.distances import (
    has_whole_distances,
)
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric

# A little under the contract's 1e-9, so that the order of a sum cannot carry a route past it.
TOLERANCE = 0.999e-9
LONGEST_LIMIT = 1e119  # Stands in for no limit, where sums must stay finite.


@lru_cache(maxsize=8)
def tour_constraints(n: int) -> Constraints:
    """Those of a tour. Instances share these arrays, which nothing writes to."""
    zeros = np.zeros(n)
    return Constraints(
        kind=TOUR,
        visit_all=True,
        max_length=math.inf,
        infeasible_cost=math.inf,
        return_lengths=zeros,
        end_stop=0,
        rewards=zeros,
        relative_prizes=np.ones(n, np.float32),
        skipping_cost=0.0,
        loads=zeros,
        per_load=1.0,
        capacity=0.0,
        quota=0.0,
        variances=zeros[:0],
        vehicles=1,
        spare_capacity=0.0,
        times=np.empty((0, 3)),
        required=np.zeros(n, bool),
        required_count=0,
        required_tour=np.empty(0, np.uint32),
        seed_order=np.empty(0, np.uint32),
        required_lengths=zeros[:0],
    )


def is_whole(*numbers: Array | float) -> bool:
    return all((np.floor(each) == each).all() for each in numbers)


def with_options(
    instance: Routing, layout: Layout, metric: Metric, constraints: Constraints
) -> Constraints:
    """With the instance's end and its required stops, which have no tour yet."""
    if not layout.is_closed:
        end = -1 if instance.open else int(metric.to_end.argmin())
        constraints = constraints._replace(end_stop=end)
    if instance.required_stops:
        required = np.isin(layout.stops, instance.required_stops)
        required[0] = False
        constraints = constraints._replace(required=required, required_count=int(required.sum()))
    return constraints


def selection_constraints(prizes: Array, max_length: float, return_lengths: Array) -> Constraints:
    total = float(prizes.sum()) or 1.0
    worth = (prizes * (len(prizes) / total)).astype(np.float32)
    return tour_constraints(len(prizes))._replace(
        kind=SELECTION,
        visit_all=False,
        max_length=max_length,
        return_lengths=return_lengths,
        infeasible_cost=total,
        rewards=prizes,
        relative_prizes=worth,
    )


def with_end(prizes: Array, layout: Layout) -> Array:
    own = prizes.take(layout.stops)
    if layout.end:
        own[0] += prizes[layout.end]
    return own


def per_load_of(loads: Array) -> float:
    return max(len(loads) - 1, 1) / (float(loads[1:].sum()) or 1.0)


def padded(limit: float) -> float:
    return min(limit, LONGEST_LIMIT) * (1 + 2 * TOLERANCE)


def length_limit(metric: Metric, limit: float, reach: float) -> float:
    whole = limit.is_integer() and has_whole_distances(metric)
    return min(limit if whole else limit * (1 + TOLERANCE), reach)
