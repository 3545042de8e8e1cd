"""No request may pay for compiling. A fresh process shows what the warm-up alone has reached."""

import gc
import subprocess
import sys

import numpy as np
from numba.core.dispatcher import Dispatcher

from apportion import Matrix, Method, Orienteering, Tsp, VehicleRouting
from apportion_models.catalogue import PROBLEMS
from apportion_server import Solver
from tests.oracles import PLACE_KINDS, random_instance


def compiled():
    kernels = (each for each in gc.get_objects() if isinstance(each, Dispatcher))
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}


def compiled_by_requests():
    rng = np.random.default_rng(0)
    batch = [
        random_instance(rng, n, k, p, True) for n in (5, 60) for k in PLACE_KINDS for p in PROBLEMS
    ]
    points, prizes = rng.random((1600, 2)), np.ones(1600)
    roads = np.abs(points[:80, None] - points[:80]).sum(axis=2) * rng.uniform(1, 1.1, (80, 80))
    points.flags.writeable = prizes.flags.writeable = roads.flags.writeable = False
    batch += [
        Tsp(points),
        Tsp(points, open=True),
        Orienteering(Matrix(roads), prizes[:80], 1),
        VehicleRouting(points[:41], np.arange(41) * 2, 205, max_vehicles=8),
        Orienteering(points, prizes, 20),
        Tsp(Matrix(roads)),
        Tsp(Matrix(roads.T)),
    ]
    with Solver(workers=2, device="cpu") as solver:
        warm = compiled()
        assert len(warm) > 20
        for method in Method:
            solver.solve(batch, method=method, audit=True)
        for seconds in (0.001, 0.03, 0.3):
            solver.solve(batch, time_limit=seconds)
    return {name for name, _ in compiled() - warm}


def test_the_warm_up_compiles_all_that_requests_need(solver):
    code = "from tests.server.test_warm_up import *; print(compiled_by_requests())"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "set()", done.stderr
