"""The study's training runs. One seed gives every objective the same weights and instances."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import nn

from apportion import Allocation, Instance, Tsp
from apportion.places import Floats
from apportion_server import Solver
from apportion_training.objectives import OBJECTIVES, Rwpo, Tilted
from apportion_training.recipes import Recipe, Stage
from apportion_training.registry import TRAINABLE
from apportion_training.trainer import Trainer
from benchmarks.common import kool_orienteering

LARGE = 500
_COUNTS = {100: 128, LARGE: 32}


@cache
def test_set(problem: str, n: int, tuning: bool) -> tuple[list[Instance], Floats]:
    """Instances, and the solver's answers. Routes are uniform. Tuning and scoring share none."""
    count, rng = 2 * _COUNTS[n], np.random.default_rng(n)
    if problem == "tsp":
        both: Sequence[Instance] = [*map(Tsp, rng.random((count, n, 2)))]
    elif problem == "orienteering":
        both = kool_orienteering(n, count)
    else:
        both = [TRAINABLE[problem].generator(rng, n) for _ in range(count)]
    batch = [*both[tuning::2]]
    with Solver(workers=1, device="cpu") as solver:
        response = solver.solve(batch, sample_budget=300 * len(batch), allocation=Allocation.EVEN)
    return batch, np.array([result.objective for result in response.results])


@torch.no_grad()
def _gap(network: nn.Module, problem: str, n: int, tuning: bool = False) -> float:
    batch, references = test_set(problem, n, tuning)
    groups = TRAINABLE[problem].family.sample(network, batch, 100, np.random.default_rng(0))
    best = groups.costs.amin(1).numpy()
    return float(100 * np.mean((best - np.sign(best) * references) / references))


def train(problem: str, stage: Stage, seed: int, start: nn.Module | None = None) -> nn.Module:
    trainer = Trainer(Recipe(problem, 16, 2, (stage,), seed), start)
    deque(trainer.run(), maxlen=0)
    return trainer.network


def base_stage(name: str, steps: int, rate: float) -> Stage:
    return Stage("base", OBJECTIVES[name], steps, rate, sizes=(50, 150), batch_stops=500)


def objective_gap(
    problem: str, steps: int, tuning: bool, seed: int, name: str, rate: float
) -> float:
    return _gap(train(problem, base_stage(name, steps, rate), seed), problem, 100, tuning)


def stage_gaps(
    problem: str, steps: int, rate: float, seed: int
) -> dict[str, tuple[Floats, Floats]]:
    """The gaps at both sizes, before and after each stage."""
    base = base_stage("rwpo", 2 * steps, rate)
    more = replace(base, steps=steps // 2, learning_rate=rate / 4, batch_stops=1500)
    larger = replace(more, sizes=(300, 700))
    # With the paper's settings, a policy gets less certain as instances grow.
    sharper = replace(larger, objective=Rwpo(alpha=0.02))
    tilted = replace(larger, objective=Tilted(), steps=steps // 4, learning_rate=rate / 40)
    networks = {"base": train(problem, base, seed)}
    following = {
        "more at the base sizes": ("base", more),
        "larger sizes": ("base", larger),
        "larger sizes, alpha 0.02": ("base", sharper),
        "that, then tilted": ("larger sizes, alpha 0.02", tilted),
    }
    for name, (start, stage) in following.items():
        networks[name] = train(problem, stage, 1000 + seed, networks[start])
    gaps = {
        name: np.array([_gap(network, problem, n) for n in _COUNTS])
        for name, network in networks.items()
    }
    return {name: (gaps[following.get(name, [name])[0]], gaps[name]) for name in gaps}
