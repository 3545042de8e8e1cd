"""Fresh batches for measuring allocation, and their gaps."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from apportion import Allocation, Orienteering, Response, Status, Tsp
from apportion.instances import Instance
from apportion.places import Floats
from apportion_models.registry import PROBLEMS
from apportion_server import Solver
from apportion_training import maps
from apportion_training.routing import generators
from apportion_training.sources import log_uniform

Batch = Sequence[Instance]
SIZE, _REFERENCE_SAMPLES = 64, 1500


def _orienteering(points: Floats) -> Orienteering:
    """Kool's prizes. The limit is about half a tour, and is his at 100 uniform stops."""
    away = np.hypot(*(points - points[0]).T)
    prizes = np.append(0, 1 + np.floor(99 * away[1:] / away.max()))
    return Orienteering(points, prizes, 0.4 * np.sqrt(6 * len(points) * points.var(axis=0).sum()))


def _sizes(rng: Generator) -> list[int]:
    return [round(log_uniform(rng, 20, 500)) for _ in range(SIZE)]


def mixed(rng: Generator) -> Batch:
    """A quarter each: TSP and orienteering, on uniform and on clustered points."""
    kinds, layouts = (Tsp, _orienteering), (maps.uniform, maps.clusters)
    return [kinds[i % 2](layouts[i // 2 % 2](rng, n)) for i, n in enumerate(_sizes(rng))]


def _drawn(*problems: str) -> Callable[[Generator], Batch]:
    sources = [generators.GENERATORS[name] for name in problems]
    return lambda rng: [sources[i % len(sources)](rng, n) for i, n in enumerate(_sizes(rng))]


WORKLOADS: dict[str, Callable[[Generator], Batch]] = {
    "mixed": mixed,
    "mixed, with streets and matrices": _drawn("tsp", "orienteering"),
    "four problems": _drawn("tsp", "orienteering", "prize_collecting", "vehicle_routing"),
    "TSP200": lambda rng: [Tsp(rng.random((200, 2))) for _ in range(SIZE)],
    "OP100": lambda rng: [_orienteering(rng.random((100, 2))) for _ in range(SIZE)],
    "copies of one OP100": lambda rng: [_orienteering(rng.random((100, 2)))] * SIZE,
}


def costs(batch: Batch, response: Response) -> Floats:
    """NaN for an instance that is not solved."""
    signs = [-1 if PROBLEMS[each.problem].maximises else 1 for each in batch]
    found = [r.objective if r.status == Status.SOLVED else np.nan for r in response.results]
    return np.asarray(np.multiply(signs, found))


def long_run(solver: Solver, batch: Batch) -> Floats:
    different = list({id(each): each for each in batch}.values())
    budget = _REFERENCE_SAMPLES * len(different)
    response = solver.solve(different, sample_budget=budget, seed=-1, allocation=Allocation.EVEN)
    return np.resize(costs(different, response), len(batch))


def mean_gaps(runs: dict[str, list[Floats]], reference: Floats) -> dict[str, float]:
    """In percent, from the best of the reference and all runs, on the instances that all solved."""
    everything = np.vstack([reference, *runs.values()])
    solved, best = np.isfinite(everything).all(axis=0), everything.min(axis=0)
    return {
        name: 100 * float(((each - best) / np.abs(best))[:, solved].mean())
        for name, each in runs.items()
    }
