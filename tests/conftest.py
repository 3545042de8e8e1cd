import os
import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from apportion_models.bundle import load_bundles
from apportion_server import Solver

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
        yield solver


@pytest.fixture(scope="session")
def bundles():
    return load_bundles()


@contextmanager
def running_server(*flags):
    command = [sys.executable, "-m", "apportion_cli", "serve", "--port=0", "--metrics-port=0"]
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr:
                if match := re.search(r"serving on (\S+), metrics on (\S+)", line):
                    yield SimpleNamespace(address=match[1], metrics=match[2], process=process)
                    return
            pytest.fail("the server exited before it served")
        finally:
            process.kill()


@pytest.fixture(scope="session")
def server(solver):
    """A real server process. It starts after `solver`, which has compiled the kernels."""
    with running_server("--workers=2", "--audit-share=0") as server:
        yield server
