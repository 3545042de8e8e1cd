"""A knapsack as the rollout kernel sees it: orienteering along the items in order of value per
weight, where the way to an item is as long as its weight."""

from typing import NamedTuple

import numpy as np

from apportion.instances import Knapsack
from apportion_models.jit import Array
from apportion_models.routing.compile import TOLERANCE, is_whole, selection_constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.distances import NO_METRIC
from apportion_models.routing.held_karp import Ascent
from apportion_models.routing.metric import ITEMS
from apportion_models.routing.neighbours import Graph, K, W


class SortedItems(NamedTuple):
    """The items that fit and have a value, best first."""

    items: Array
    weights: Array
    values: Array
    capacity: float


def sort_items(instance: Knapsack) -> SortedItems:
    weights, values, capacity = instance.weights, instance.values, instance.capacity
    capacity *= 1 if is_whole(capacity, weights) else 1 + TOLERANCE
    items = np.flatnonzero((weights <= capacity) & (values > 0))
    with np.errstate(over="ignore"):
        items = items[np.argsort(weights[items] / values[items], kind="stable")]
    return SortedItems(items, weights[items], values[items], capacity)


def compile_items(instance: Knapsack) -> ProblemData:
    """Stop j is the sorted items's item j - 1. In place of 1-trees, the hint is the fractional
    optimum."""
    sorted_items = sort_items(instance)
    weights, values = np.append(0.0, sorted_items.weights), np.append(0.0, sorted_items.values)
    n, taken = len(weights), weights.cumsum() <= sorted_items.capacity
    own = np.arange(n, dtype=np.uint32)[:, None]
    later = own + np.arange(1, W + 1, dtype=np.uint32)
    neighbours = np.where(later < n, later, own)
    lengths = np.where(later < n, weights[neighbours], np.inf)
    graph = Graph(
        neighbours, lengths, np.full(n, weights.mean() or 1.0), np.zeros((n, 2), np.float32)
    )
    price = 0.0 if taken.all() else float(values[taken.argmin()] / weights[taken.argmin()])
    usage = np.zeros((n, K), np.float32)
    ascent = Ascent(values - price * weights, usage, taken.astype(np.float32), price)
    metric = NO_METRIC._replace(kind=ITEMS, coordinates=weights[:, None].copy(), symmetric=False)
    return ProblemData(
        metric,
        graph,
        selection_constraints(values, sorted_items.capacity, np.zeros(len(values))),
        ascent,
    )
