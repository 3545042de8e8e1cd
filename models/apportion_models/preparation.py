"""Prepares an instance as thoroughly as its time allows."""

import math
from functools import cache, partial

import numpy as np

from apportion.instances import Knapsack, StochasticPrizeCollecting, Tsp, VehicleRouting
from apportion.places import Matrix
from apportion_models.bundle import Encoder
from apportion_models.kernels.appraisal import appraised
from apportion_models.kernels.construct import FROM_DEPOT, construct, window_for
from apportion_models.kernels.decoder import OUTPUT_ROW, WEIGHT_ROWS, H, Policy
from apportion_models.kernels.features import describe
from apportion_models.kernels.metric import Metric
from apportion_models.kernels.rules import Rules
from apportion_models.kernels.walk import SLOTS
from apportion_models.layout import to_ring
from apportion_models.progress import Prepared, RouteProgress
from apportion_models.terrain import Valid, survey

_SECONDS_PER_STOP, _SECONDS_PER_MATRIX_ENTRY = 2e-6, 2e-8  # The first is times log(stops).
_SECONDS_PER_ITEM = 2e-6
# The least time for the encoder, and for a graph alone, as multiples of the estimate. With less,
# the time is worth more to the search.
_FOR_ENCODER, _FOR_SELECTION_ENCODER, _FOR_GRAPH = 2.5, 1.05, 0.45
_SECONDS_TO_SEARCH = 3e-4  # The least, at any size.
_ROUNDS_PER_MULTIPLE = 6
_SHARPNESS = 20


def seconds_to_prepare(instance: Valid) -> float:
    if isinstance(instance, Knapsack):
        return len(instance.weights) * _SECONDS_PER_ITEM + 1e-4
    n = len(instance.places)
    entries = n * n if isinstance(instance.places, Matrix) else 0
    return n * math.log(n + 1) * _SECONDS_PER_STOP + entries * _SECONDS_PER_MATRIX_ENTRY


def prepare(instance: Valid, encoder: Encoder, seconds: float, on_cpu: bool) -> Prepared | None:
    plenty = seconds / seconds_to_prepare(instance)
    visits_all = isinstance(instance, Tsp | VehicleRouting)
    if learned := plenty >= (_FOR_ENCODER if visits_all else _FOR_SELECTION_ENCODER):
        terrain = survey(instance)
        encode = cache(lambda: encoder.encode(describe(*terrain)))
    elif seconds - _SECONDS_TO_SEARCH >= _FOR_GRAPH * seconds_to_prepare(instance):
        terrain = survey(instance, 1 + round(_ROUNDS_PER_MULTIPLE * (plenty - _FOR_GRAPH)))
        encode = cache(partial(nearest_neighbour_policy, len(terrain.graph.scale)))
    else:
        return None
    if on_cpu:  # Now, so that it does not count against the first phase of a search.
        encode()
    initial = initial_progress(instance, terrain.metric, terrain.rules)
    if not (learned or initial or terrain.rules.visit_all or isinstance(instance, Knapsack)):
        initial = constructed(terrain.metric, terrain.rules)  # Unlike the rollouts, it sees prizes.
    return Prepared(terrain, encode, initial, learned)


def initial_progress(instance: Valid, metric: Metric, rules: Rules) -> RouteProgress | None:
    if isinstance(instance, Knapsack) or not instance.initial_routes:
        return None
    stops = to_ring(instance, instance.initial_routes)
    if isinstance(instance, StochasticPrizeCollecting):  # The plan gets its reserve.
        stops, cost = construct(metric, rules, stops, len(rules.prizes))
    else:
        stops, cost = appraised(metric, rules, stops)
    return RouteProgress(stops, cost, cost < rules.ceiling)


def constructed(metric: Metric, rules: Rules) -> RouteProgress:
    beginning = np.append(FROM_DEPOT, rules.agenda) if rules.owed else FROM_DEPOT
    stops, cost = construct(metric, rules, beginning, window_for(metric, len(rules.prizes)))
    return RouteProgress(stops, cost, cost < rules.ceiling)


def nearest_neighbour_policy(n: int) -> Policy:
    """One hidden unit, which is always active, adds to the decoder's own dislike of distance."""
    weights = np.zeros(WEIGHT_ROWS * H, np.float32)
    weights[0], weights[OUTPUT_ROW * H] = -1, _SHARPNESS
    shape = n, SLOTS * H
    return Policy(np.full(shape, 4, np.float32), np.zeros(shape, np.float32), weights)
