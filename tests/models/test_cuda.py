import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the gpu extra is for Linux")


def run(action, **environment):
    command = [sys.executable, "-m", "tests.models.cuda_kernels", action]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_the_rollout_and_the_annealer_compile_for_cuda_with_no_float64():
    ptx = run("compile")
    assert ptx.count(".target sm_90") == 2
    assert [line for line in ptx.splitlines() if ".f64" in line and ".reg" not in line] == []


def test_the_simulator_gives_the_cpus_routes():
    assert run("simulate", NUMBA_ENABLE_CUDASIM="1").split() == ["same"] * 16
