"""The study's training runs. One seed gives every objective the same weights and instances."""

from collections import deque
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from apportion import Allocation, Tsp
from apportion.places import Floats
from apportion_models.routing.data import ProblemData
from apportion_server import Solver
from apportion_training.objectives import OBJECTIVES, Rwpo, Tilted
from apportion_training.recipes import Recipe, Stage
from apportion_training.routing.data import compile_data
from apportion_training.routing.network import Network
from apportion_training.routing.sampling import sample_groups
from apportion_training.trainer import Trainer
from benchmarks.common import kool_orienteering

LARGE = 500
_COUNTS = {100: 128, LARGE: 32}


@cache
def _test_set(problem: str, n: int, tuning: bool) -> tuple[list[ProblemData], Floats]:
    """Uniform instances, and the solver's answers. Tuning and scoring share none."""
    count = 2 * _COUNTS[n]
    tours = [*map(Tsp, np.random.default_rng(n).random((count, n, 2)))]
    batch = (tours if problem == "tsp" else kool_orienteering(n, count))[tuning::2]
    with Solver(workers=1, device="cpu") as solver:
        response = solver.solve(batch, sample_budget=300 * len(batch), allocation=Allocation.EVEN)
    return [*map(compile_data, batch)], np.array([result.objective for result in response.results])


@torch.no_grad()
def _gap(network: Network, problem: str, n: int, tuning: bool = False) -> float:
    terrains, references = _test_set(problem, n, tuning)
    best = sample_groups(network, terrains, 100, np.random.default_rng(0)).costs.amin(1).numpy()
    return float(100 * np.mean((best - np.sign(best) * references) / references))


def _train(problem: str, stage: Stage, seed: int, start: Network | None = None) -> Network:
    trainer = Trainer(Recipe(problem, 16, 2, (stage,), seed), start)
    deque(trainer.run(), maxlen=0)
    assert isinstance(trainer.network, Network)
    return trainer.network


def _base(name: str, steps: int, rate: float) -> Stage:
    return Stage("base", OBJECTIVES[name], steps, rate, sizes=(50, 150), batch_stops=500)


def objective_gap(
    problem: str, steps: int, tuning: bool, seed: int, name: str, rate: float
) -> float:
    return _gap(_train(problem, _base(name, steps, rate), seed), problem, 100, tuning)


def stage_gaps(
    problem: str, steps: int, rate: float, seed: int
) -> dict[str, tuple[Floats, Floats]]:
    """The gaps at both sizes, before and after each stage."""
    base = _base("rwpo", 2 * steps, rate)
    more = replace(base, steps=steps // 2, learning_rate=rate / 4, batch_stops=1500)
    larger = replace(more, sizes=(300, 700))
    # With the paper's settings, a policy gets less certain as instances grow.
    sharper = replace(larger, objective=Rwpo(alpha=0.02))
    tilted = replace(larger, objective=Tilted(), steps=steps // 4, learning_rate=rate / 40)
    networks = {"base": _train(problem, base, seed)}
    following = {
        "more at the base sizes": ("base", more),
        "larger sizes": ("base", larger),
        "larger sizes, alpha 0.02": ("base", sharper),
        "that, then tilted": ("larger sizes, alpha 0.02", tilted),
    }
    for name, (start, stage) in following.items():
        networks[name] = _train(problem, stage, 1000 + seed, networks[start])
    gaps = {
        name: np.array([_gap(network, problem, n) for n in _COUNTS])
        for name, network in networks.items()
    }
    return {name: (gaps[following.get(name, [name])[0]], gaps[name]) for name in gaps}
