import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from apportion_models.routing.policy.features import describe, unite
from tests.models.routing.helpers import problem_data
from tests.oracles import random_instance

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the gpu extra is for Linux")


def run(action, simulated=True, script="tests.models.routing.gpu.cuda_kernels"):
    command = [sys.executable, "-m", script, action]
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(simulated))}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_every_kernel_compiles_for_an_h100_with_no_float64(solver):
    ptx = run("compile_for_h100", simulated=False)
    assert ptx.count(".target sm_90") == 5
    assert [
        line
        for line in ptx.splitlines()
        if re.search(r"\.f64\s+[%\[]", line) and ".reg" not in line
    ] == []


def test_the_simulated_annealer_gives_the_cpus_routes(solver):
    assert run("simulate_annealer").split() == ["same"] * 6


def test_training_on_the_simulator_gives_the_cpus_gradient(solver):
    assert float(run("simulate_training")) > 0


@pytest.fixture(scope="module")
def facts(solver):
    return json.loads(run("simulate_solver"))


def test_the_simulator_gives_the_cpus_answers_for_every_problem(facts):
    assert facts["POLICY"] == ["cuda", 28, 28, True]
    assert facts["TILTED"] == ["cuda", 168, 168, True]


def test_the_cpu_searches_from_the_gpus_rollouts_within_the_budget(facts):
    on_gpu, used = facts["search"]
    assert 10 <= on_gpu < used == 140
    assert facts["probe"] == [80, 80]


def test_a_full_device_shrinks_the_slice_and_changes_no_answer(facts):
    refusals, on_gpu, is_same = facts["small device"]
    assert refusals > 0
    assert (on_gpu, is_same) == (6, True)


def test_float32_never_decides_a_limit(facts):
    assert facts["float32"] == [1, 1]


def test_a_deadline_or_a_cancellation_ends_the_sampling(facts):
    before_deadline, before_cancellation = facts["stopped"]
    assert before_deadline > 0
    assert before_cancellation < 3000


def test_a_batch_encodes_in_place_as_its_instances_do_alone(bundles):
    rng, encoder = np.random.default_rng(0), bundles["tsp"].policy
    graphs = [describe(*problem_data(random_instance(rng, n, "points", "tsp"))) for n in (20, 45)]
    edges, messages, _ = zip(*map(encoder.encode, graphs), strict=True)
    alone = [np.concatenate(each) for each in (edges, messages)]
    together = [np.zeros_like(each) for each in alone]
    encoder.model.run_into(together, **unite(graphs)._asdict())
    np.testing.assert_allclose(together, alone, atol=1e-4)
