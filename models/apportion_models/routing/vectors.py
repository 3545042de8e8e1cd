"""Steps on short arrays. A search that runs in Python calls them too, and so gets the very numbers
that it would in a kernel. NumPy's own would round otherwise, and are slow to compile."""

import numpy as np

from apportion_models.arrays import Indices, Integers, Reals
from apportion_models.jit import brief
from apportion_models.routing.neighbours import insert_sorted


@brief
def total(values: Reals) -> float:
    summed = 0.0
    for value in values:
        summed += value
    return summed


@brief
def total_at(values: Reals, stops: Indices) -> float:
    summed = 0.0
    for stop in stops:
        summed += values[stop]
    return summed


@brief
def least(values: Reals) -> int:
    """The first place of the least value."""
    best = 0
    for place in range(len(values)):
        best = place if values[place] < values[best] else best
    return best


@brief
def ascending(values: Reals) -> Integers:
    """The places, by their values. Equal ones keep their order."""
    order, ordered = np.empty(len(values), np.int64), np.empty(len(values))
    for place in range(len(values)):
        insert_sorted(order, ordered, place, place, values[place])
    return order


@brief
def copy_into(target: Indices, source: Indices) -> None:
    for place in range(len(source)):
        target[place] = source[place]
