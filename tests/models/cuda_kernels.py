"""Launches the portable kernels on CUDA. A script, because Numba picks its target on import."""

import copy
import sys
from types import SimpleNamespace
from unittest import mock

import numba
import numpy as np
from numba import cuda

from apportion_models.bundle import load_bundles
from apportion_models.kernels.rollout import new_memory, new_rollouts, rollout
from apportion_models.kernels.search.anneal import Annealer, Cooling, anneal_slice
from apportion_models.kernels.search.route import MOST_EDITS, Prices, new_route
from apportion_models.kernels.walk import SLOTS
from apportion_models.routing import PROBLEMS
from tests.oracles import random_instance

N = 40


def one_rollout(terrain, policy, tilt, trail, scores, key, out):
    rollout(terrain, policy, tilt, trail, scores, key, out, np.int64(0))


def one_slice(terrain, prices, cooling, annealer):
    anneal_slice(terrain, prices, annealer, cooling)


def launches(kind, problem):
    """Each kernel, its arguments, and the routes in its last argument."""
    instance = random_instance(np.random.default_rng(3), N, kind, problem)
    prepared = PROBLEMS[type(instance)].prepare(instance, load_bundles()[problem].encoder)
    terrain, key = prepared.terrain, np.uint64(7)
    tilt = np.random.default_rng(2).uniform(0.2, 5, (N, SLOTS)).astype(np.float32)
    arguments = (terrain, prepared.policy, tilt, *new_memory(N), key, new_rollouts(1, N))
    yield one_rollout, arguments, "stops"
    start = np.arange(N if problem == "tsp" else 1, dtype=np.uint32)
    route, best = (new_route(terrain.metric, terrain.rules, start) for _ in range(2))
    annealer = Annealer(route, np.empty(MOST_EDITS, np.uint32), best.after, best.totals)
    price = 0.1 / terrain.graph.scale.mean()
    yield (
        one_slice,
        (terrain, Prices(price, price), Cooling(key, 40, 1.0, 0.95), annealer),
        "best_after",
    )


def in_float32(value):
    if isinstance(value, tuple):
        return type(value)(*map(in_float32, value))
    return np.float32(value) if np.asarray(value).dtype == np.float64 else value


def compile_for_h100():
    device = SimpleNamespace(compute_capability=(9, 0))
    for function, values, _ in launches("points", "tsp"):
        types = tuple(numba.typeof(in_float32(value)) for value in values)
        with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
            print(cuda.compile_ptx(function, types, cc=(9, 0))[0])


def simulate():
    on_cpu = {function: numba.njit(function) for function in (one_rollout, one_slice)}
    for problem in ("tsp", "orienteering"):
        for kind in ("points", "rounded", "globe", "missing"):
            for function, values, field in launches(kind, problem):
                before, twins = copy.deepcopy(values), copy.deepcopy(values)
                on_cpu[function](*twins)
                cuda.jit(function)[1, 1](*values)
                start, cpu, simulated = (
                    getattr(each[-1], field) for each in (before, twins, values)
                )
                assert (cpu != start).any()
                np.testing.assert_array_equal(simulated, cpu)
                print("same")


if __name__ == "__main__":
    {"compile": compile_for_h100, "simulate": simulate}[sys.argv[1]]()
