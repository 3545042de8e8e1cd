"""`released/knapsack` is from version 0.1.0: `apportion train --problem knapsack --steps 4`."""

import io
import shutil
from pathlib import Path

import numpy as np

from apportion import Knapsack, Method
from apportion_models.bundle import load_bundle
from apportion_server.solver import Solver
from tests.clients.cli.test_commands import run
from tests.oracles import assert_solves

RELEASED = Path(__file__).with_name("released")


def test_a_released_bundle_serves(solver):
    instance = Knapsack(*np.random.default_rng(0).random((2, 60)), 8)
    with Solver(device="cpu", models=RELEASED) as released:
        ours, shipped = (
            s.solve([instance], method=Method.POLICY, sample_budget=3) for s in (released, solver)
        )
    assert_solves(instance, ours.results[0])
    assert ours.results != shipped.results


def test_a_released_checkpoint_resumes_with_its_weights(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    arguments = "train", "--problem=knapsack", "--out", tmp_path
    assert run(*arguments, "--steps=4").exit_code == 0
    old, new = (
        np.load(io.BytesIO(load_bundle(f / "knapsack").weights)) for f in (RELEASED, tmp_path)
    )
    assert all((old[name] == new[name]).all() for name in old)
    assert run(*arguments, "--steps=6").exit_code == 0
    assert load_bundle(tmp_path / "knapsack").card["steps"] == 6
