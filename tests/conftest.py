import os

import pytest
from hypothesis import HealthCheck, settings

from apportion_models.bundle import load_bundles
from apportion_server import Solver
from benchmarks.processes import running_server

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The tests are the same on a machine with a GPU.

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def solver():
    with Solver(workers=2, device="cpu") as solver:
        solver.warm_up()
        yield solver


@pytest.fixture(scope="session")
def bundles():
    return load_bundles()


@pytest.fixture(scope="session")
def server(solver):
    """A real server process. It starts after `solver`, which has compiled the kernels."""
    with running_server("--workers=2", "--audit-share=0") as server:
        yield server
