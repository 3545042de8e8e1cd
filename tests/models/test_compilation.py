"""No request pays for compiling, and none waits for kernels that it does not need. A fresh process
shows what has been loaded."""

import gc
import os
import pty
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from apportion import Matrix, Method, Orienteering, Request, Tsp, VehicleRouting
from apportion_models.registry import PROBLEMS
from apportion_server.solver import Solver
from tests.oracles import PLACE_KINDS, random_instance

KERNELS = []


def loaded():
    KERNELS.extend(each for each in gc.get_objects() if isinstance(each, Dispatcher))
    gc.freeze()  # The next call looks only at what is new.
    ours = (kernel for kernel in KERNELS if "KernelCache" in type(kernel._cache).__name__)
    return {(kernel.__name__, types) for kernel in ours for types in kernel.signatures}


def batches(problem):
    """From those that need few kernels to those that need many."""
    rng = np.random.default_rng(0)
    yield [random_instance(rng, 60, "points", problem)]
    for n in (5, 60):
        yield from ([random_instance(rng, n, kind, problem, True)] for kind in PLACE_KINDS * 2)
    yield [random_instance(rng, n, "points", problem) for n in (1600, 2100)]
    points, prizes = rng.random((300, 2)), np.ones(300)
    roads = np.abs(points[:80, None] - points[:80]).sum(axis=2) * rng.uniform(1, 1.1, (80, 80))
    points.flags.writeable = prizes.flags.writeable = roads.flags.writeable = False
    odd = [
        Tsp(points, open=True),
        Tsp(Matrix(roads)),
        Tsp(Matrix(roads.T)),
        Orienteering(Matrix(roads), prizes[:80], 1),
        Orienteering(points, prizes, 20),
        VehicleRouting(points[:41], np.arange(41) * 2, 205, max_vehicles=8),
    ]
    yield from ([each] for each in odd if each.problem == problem)


def loaded_late(problem):
    late = set()
    with Solver(workers=2, device="cpu") as solver:
        for settings in (
            {},
            *({"method": m} for m in Method),
            *({"time_limit": s} for s in (1e-4, 0.01)),
        ):
            for batch in batches(problem):
                solver.warm_up(request := Request(batch, **settings))
                before = loaded()
                solver.run(request)
                late |= {name for name, _ in loaded() - before}
    return late


def in_new_process(code, **options):
    command = [sys.executable, "-c", f"from tests.models.test_compilation import *; {code}"]
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, **options
    ).stdout.strip()


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_request_loads_its_kernels_before_its_clock_starts(solver, problem):
    assert in_new_process(f"print(loaded_late({problem!r}))") == "set()"


def test_a_tour_loads_no_other_problems_kernels(solver):
    solve = "Solver(device='cpu').solve([Tsp(np.random.rand(50, 2))])"
    names = in_new_process(f"{solve}; print(*(name for name, _ in loaded()))").split()
    assert "evolve" in names
    assert not {"anneal_rows", "run_chains", "widen", "optimal_route", "assign"} & {*names}


KNAPSACK = """
from apportion import Knapsack
from apportion_server import Solver
Solver(device="cpu").solve([Knapsack([1], [1], 1)])
"""


def test_a_terminal_shows_a_bar_while_kernels_compile(tmp_path):
    ours, theirs = pty.openpty()
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "TERM": "xterm", "COLUMNS": "120"}
    command = [sys.executable, "-c", KNAPSACK]
    with subprocess.Popen(command, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Which is how a terminal ends.
            while text := os.read(ours, 4096):
                shown += text
    os.close(ours)
    assert process.returncode == 0
    assert b"Compiling kernels, once for this version and processor \x1b" in shown
