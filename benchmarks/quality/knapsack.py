"""Knapsacks of 200 items, against the optimum from SciPy's HiGHS."""

import click
import numpy as np
from scipy import optimize

from apportion import Allocation, Knapsack, Method
from apportion_server import Solver
from benchmarks.common import header, row, seed_option
from benchmarks.quality.ablation import without

_COUNT, _ITEMS, _CAPACITY = 200, 200, 25


def _optimum(instance: Knapsack) -> float:
    fits = optimize.LinearConstraint(instance.weights, ub=instance.capacity)
    best = optimize.milp(
        -instance.values, constraints=fits, integrality=1, bounds=(0, 1), options={"mip_rel_gap": 0}
    )
    return float(instance.values @ best.x.round())


@click.command()
@seed_option
def knapsack(seed: int) -> None:
    """The policy's best of 200 rollouts, a greedy rule in its place, and the default method."""
    draws = np.random.default_rng(seed).random((_COUNT, 2, _ITEMS))
    batch = [Knapsack(weights, values, _CAPACITY) for weights, values in draws]
    optima = np.array([*map(_optimum, batch)])
    header("Method", "Gap", "Core ms each")
    with Solver(workers=1, device="cpu") as solver:
        for label, method, part in (
            ("Policy", Method.POLICY, "nothing"),
            ("Greedy in place of the policy", Method.POLICY, "policy"),
            ("Tilted", Method.TILTED, "nothing"),
            ("Default", Method.SEARCH, "nothing"),
        ):
            with without(part):
                response = solver.solve(
                    batch,
                    sample_budget=200 * _COUNT,
                    seed=seed,
                    method=method,
                    allocation=Allocation.EVEN,
                )
            gap = 100 * np.mean(1 - [result.objective for result in response.results] / optima)
            row(label, f"{gap:.4f}%", f"{1e3 * response.elapsed / _COUNT:.2f}")
