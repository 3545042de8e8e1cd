"""Makes a smaller instance that is like a given one."""

import copy
import math

import numpy as np
from numpy.random import Generator

from apportion.instances import (
    Instance,
    Knapsack,
    Orienteering,
    PrizeCollecting,
    Routing,
    StochasticPrizeCollecting,
    VehicleRouting,
)
from apportion.places import Matrix
from apportion_models.jit import Array
from apportion_models.registry import PROBLEMS


def thinned(instance: Routing | Knapsack, size: int, rng: Generator) -> Instance:
    """About `size` of its stops, with its limit scaled to match. It stays whole where dropping
    stops could leave no solution, as when roads are missing."""
    if isinstance(instance, Knapsack):
        items = rng.choice(len(instance.weights), size, replace=False)
        capacity = instance.capacity * size / len(instance.weights)
        return Knapsack(instance.weights[items], instance.values[items], capacity)
    n, visited = len(instance.places), instance.visited_stops
    named = [0, instance.end, *instance.required_stops, *visited]
    kept = np.union1d(rng.choice(n, size, replace=False), named)
    small = copy.copy(instance)
    small.places = copy.copy(instance.places)
    for part in (small, small.places):
        _keep(part, kept)
    if isinstance(small.places, Matrix) and np.triu(np.isinf(_both_ways(small.places)), 1).any():
        return instance
    small.end = int(kept.searchsorted(instance.end))
    small.required_stops = tuple(kept.searchsorted(instance.required_stops).tolist())
    if isinstance(small, StochasticPrizeCollecting):
        small.visited_stops = tuple(kept.searchsorted(visited).tolist())
    if isinstance(small, Orienteering) and not small.required_stops:
        small.max_length *= math.sqrt(len(kept) / n)  # As the length of a tour grows.
    if isinstance(small, PrizeCollecting) and isinstance(instance, PrizeCollecting):
        small.min_prize *= small.prizes.sum() / (instance.prizes.sum() or 1.0)
    if isinstance(small, VehicleRouting) and small.max_vehicles:
        small.max_vehicles = math.ceil(small.max_vehicles * len(kept) / n)
    return instance if PROBLEMS[small.problem].validate([small])[0] else small


def _keep(part: object, stops: Array) -> None:
    """Each array of an instance, or of its places, is empty or has every axis by stop."""
    for name, array in vars(part).items():
        if isinstance(array, np.ndarray) and array.size:
            setattr(part, name, array[np.ix_(*[stops] * array.ndim)])


def _both_ways(matrix: Matrix) -> Array:
    return np.maximum(matrix.values, matrix.values.T)
