"""Runs the ranking policy's rollouts as CUDA kernels. A script, because Numba picks its target on
import."""

import sys
from types import SimpleNamespace
from unittest import mock

import numba
import numpy as np

from apportion_models import cuda as binding
from apportion_models.bundle import load_bundles
from apportion_models.cuda import cuda
from apportion_models.facility_location import opening
from apportion_models.facility_location.assignment import new_assignment
from apportion_models.job_shop import dispatching
from apportion_models.ranking.scorer import NO_REPLAY, Tilt, new_draws, new_step
from apportion_models.registry import PROBLEMS
from tests.oracles import random_instance

KEY, ROWS = np.uint64(5), 3


def dispatch_row(shop, policy, tilt, key, draws, row, replay, floor, step):
    dispatching.roll_out_row(shop, policy, tilt, key, draws, row, replay, floor, step)


def open_row(region, scale, policy, tilt, key, draws, row, replay, state, step):
    opening.roll_out_row(region, scale, policy, tilt, key, draws, row, replay, state, step)


def cases():
    """Each kernel, its arguments for each row, its draws, and the CPU's."""
    for name, kind in (
        ("job_shop", "points"),
        ("facility_location", "globe"),
        ("facility_location", "symmetric"),
    ):
        rng = np.random.default_rng(0)
        ((model, policy),) = PROBLEMS[name].compile(
            [random_instance(rng, 36, kind, name)], load_bundles()[name].policy
        )
        tilt = Tilt(rng.random(model.items, np.float32), 1.0, model.rough().choices)
        if name == "job_shop":
            kernel, data, memory = dispatch_row, [model.shop], dispatching.new_floor(model.shop)
        else:
            kernel, data, memory = (
                open_row,
                [model.region, model.scale],
                new_assignment(model.region),
            )
        draws = new_draws(ROWS, model.items, model.most_steps)
        rows = [
            (*data, policy, tilt, KEY, draws, row, NO_REPLAY, memory, new_step())
            for row in range(ROWS)
        ]
        yield kernel, rows, draws, model.draw(policy, tilt, KEY, ROWS)


def simulate():
    for kernel, rows, draws, expected in cases():
        for arguments in rows:
            with np.errstate(over="ignore"):
                binding.launch(cuda.jit(kernel), 1, *arguments)
        np.testing.assert_allclose(draws.values, expected.values, rtol=1e-5)
        np.testing.assert_allclose(draws.log_probabilities, expected.log_probabilities, rtol=1e-3)
        print("same")


def compile_for_h100():
    for kernel, rows, *_ in [*cases()][:2]:
        types, device = (
            tuple(map(numba.typeof, rows[0])),
            SimpleNamespace(compute_capability=(9, 0)),
        )
        with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device):
            print(cuda.compile_ptx(kernel, types, cc=(9, 0), abi="numba")[0])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
