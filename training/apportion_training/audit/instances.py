"""Audits a batch of instances: its rollouts as stored costs, and the default method as served."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from apportion.instances import Instance, Malformed
from apportion.messages import Allocation, InvalidRequestError, Method
from apportion.places import Floats
from apportion_models.budgets import Budgets
from apportion_models.bundle import Bundle, load_bundles
from apportion_models.prediction.sample_stats import KEPT_ATTEMPTS
from apportion_models.problem import Outcomes
from apportion_models.registry import PROBLEMS, size_of
from apportion_server import Solver
from apportion_server.allocation.learned import BatchPredictor
from apportion_training.audit.costs import Workload, depth_for
from apportion_training.audit.curves import MOST_SHARES
from apportion_training.audit.findings import Terms, audit
from apportion_training.comparison import margin_of_error

_SEEDS = 20


def audit_instances(
    batch: Sequence[Instance],
    train: Workload | None,
    terms: Terms,
    solver: Solver,
    models: Path | None,
) -> dict[str, Any]:
    bundles, depth = load_bundles(models), depth_for(terms.samples, MOST_SHARES)
    first = solver.solve(batch, method=Method.POLICY, allocation=Allocation.EVEN).results
    left_out = {
        i: r.message or "it is solved exactly" for i, r in enumerate(first) if not r.samples_used
    }
    sampled = {
        i: each
        for i, each in enumerate(batch)
        if not (i in left_out or isinstance(each, Malformed))
    }
    with ThreadPoolExecutor(solver.workers) as pool:
        streams = np.random.default_rng(terms.seed).spawn(len(sampled))
        rows = dict(
            zip(
                sampled,
                pool.map(partial(_sample, bundles, depth), sampled.values(), streams),
                strict=True,
            )
        )
    left_out |= {
        i: "some rollouts are not feasible" for i, row in rows.items() if np.isnan(row).any()
    }
    kept = {i: each for i, each in sampled.items() if i not in left_out}
    if len(kept) < 2:
        causes = "".join(f"; instance {i}: {cause}" for i, cause in sorted(left_out.items())[:3])
        raise InvalidRequestError(
            f"an audit needs 2 or more instances to sample, and has {len(kept)}{causes}"
        )
    costs = np.array([rows[i] for i in kept])
    stops = np.array([size_of(each) for each in kept.values()], float)
    kinds = np.array([[*bundles].index(each.problem) for each in kept.values()])
    shipped = BatchPredictor(
        [bundle.predictor for bundle in bundles.values()], kinds, Method.POLICY
    )
    workload = Workload(costs[:, 1:], costs[:, 0], stops=stops)
    return audit(workload, train, terms, None if train else shipped) | {
        "served": _served(solver, batch, terms),
        "left_out": [
            {"index": i, "id": batch[i].id, "cause": c} for i, c in sorted(left_out.items())
        ],
    }


def _sample(
    bundles: dict[str, Bundle], depth: int, instance: Instance, rng: np.random.Generator
) -> Floats:
    """The best cost that a long search or any rollout finds, and then the rollouts' costs."""
    problem, count = PROBLEMS[instance.problem], -(-depth // KEPT_ATTEMPTS)
    data = problem.compile([instance], bundles[instance.problem].policy)

    def improve(method: Method, chains: int, samples: int) -> Outcomes:
        keys = [int(rng.integers(2**62)) for _ in range(chains)]
        budgets = Budgets.of(method, keys, samples, probe=method == Method.POLICY)
        return problem.improve(data, np.zeros(chains, np.int64), [None] * chains, budgets)

    drawn = improve(Method.POLICY, count, KEPT_ATTEMPTS).probe
    assert drawn is not None
    (searched,) = improve(Method.SEARCH, 1, depth).solutions
    return np.append(min(searched.cost, drawn.attempts.min()), drawn.attempts.ravel()[:depth])


def _served(solver: Solver, batch: Sequence[Instance], terms: Terms) -> dict[str, Any]:
    """The engine's own gain, as a share of the objective, over seeds."""
    budget = terms.samples * len(batch)
    seeds = np.random.default_rng(terms.seed).integers(2**62, size=_SEEDS)
    gains = [
        solver.solve(batch, sample_budget=budget, seed=seed, audit=True).gain for seed in seeds
    ]
    measured = np.array([gain.measured_percent for gain in gains])
    mean, margin = measured.mean(), margin_of_error(measured)
    return {
        "seeds": _SEEDS,
        "expected_percent": np.mean([gain.expected_percent for gain in gains]),
        "measured_percent": mean,
        "interval": [mean - margin, mean + margin],
    }
