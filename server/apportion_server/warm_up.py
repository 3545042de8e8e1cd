"""Requests that reach every kernel, with every type of argument that it will get."""

import math

import numpy as np

from apportion.instances import Instance, Knapsack, Orienteering, Tsp, VehicleRouting
from apportion.messages import Allocation, Method, Request
from apportion.places import Matrix
from apportion_models.kernels.curve import CURVED_STOPS
from apportion_models.kernels.exact import EXACT_STOPS


def on_cpu() -> list[Request]:
    rng = np.random.default_rng(0)
    points, roads = rng.random((130, 2)), rng.random((60, 60))
    roads[0, 1] = math.inf
    batch: list[Instance] = [
        Tsp(points[:4]),
        Tsp(points),
        Tsp(Matrix(roads)),
        Orienteering(points, np.ones(130), 8.0, required_stops=range(14)),
        # Nothing proves that these loads do not fit, so the search tries to pack them.
        VehicleRouting(points[:20], 2 * np.arange(20.0), 95, max_vehicles=4),
        Knapsack(points[:, 0], points[:, 1], 10),
    ]
    return [
        Request(batch, allocation=Allocation.EVEN),  # So that no predictor can skip a kernel.
        Request([*batch, Tsp(rng.random((CURVED_STOPS + 1, 2)))], time_limit=1e-9),
    ]


def on_gpu() -> Request:
    points = np.random.default_rng(0).random((EXACT_STOPS + 1, 2))
    return Request([Tsp(points)], 2, method=Method.TILTED)
