"""Prepares an instance as thoroughly as its time allows."""

import math

import numpy as np

from apportion.instances import Matrix, Tsp
from apportion_models.bundle import Encoder
from apportion_models.kernels.decoder import OUTPUT_ROW, WEIGHT_ROWS, H, Policy
from apportion_models.kernels.features import describe
from apportion_models.kernels.walk import SLOTS
from apportion_models.progress import Prepared
from apportion_models.terrain import Routing, survey

_SECONDS_PER_STOP, _SECONDS_PER_MATRIX_ENTRY = 2e-6, 2e-8  # The first is times log(stops).
# The least time for the encoder, and for a graph alone, as multiples of the estimate. With less,
# the time is worth more to the search.
_FOR_TOUR_ENCODER, _FOR_SELECTION_ENCODER, _FOR_GRAPH = 2.5, 1.2, 0.45
_ROUNDS_PER_MULTIPLE = 6
_SHARPNESS = 20


def seconds_to_prepare(instance: Routing) -> float:
    n = len(instance.places)
    entries = n * n if isinstance(instance.places, Matrix) else 0
    return n * math.log(n + 1) * _SECONDS_PER_STOP + entries * _SECONDS_PER_MATRIX_ENTRY


def prepare(instance: Routing, encoder: Encoder, seconds: float) -> Prepared | None:
    plenty = seconds / seconds_to_prepare(instance)
    if plenty >= (_FOR_TOUR_ENCODER if isinstance(instance, Tsp) else _FOR_SELECTION_ENCODER):
        terrain = survey(instance)
        return Prepared(terrain, encoder.encode(describe(*terrain)))
    if plenty < _FOR_GRAPH:
        return None
    rounds = 1 + round(_ROUNDS_PER_MULTIPLE * (plenty - _FOR_GRAPH))
    return Prepared(survey(instance, rounds), nearest_neighbour_policy(len(instance.places)))


def nearest_neighbour_policy(n: int) -> Policy:
    """One hidden unit, which is always active, adds to the decoder's own dislike of distance."""
    weights = np.zeros(WEIGHT_ROWS * H, np.float32)
    weights[0], weights[OUTPUT_ROW * H] = -1, _SHARPNESS
    shape = n, SLOTS * H
    return Policy(np.full(shape, 4, np.float32), np.zeros(shape, np.float32), weights)
