"""Two bundles on the same instances, through the solver that will serve them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from apportion.instances import Instance
from apportion.messages import Allocation, Method, Status
from apportion.places import Floats
from apportion_models.registry import PROBLEMS
from apportion_server import Solver

_SEEDS = 5
_MEASURES = {"best of 100 rollouts": Method.POLICY, "default method": Method.SEARCH}


class Change(NamedTuple):
    before: float
    after: float
    """Mean objectives, of the runs that both bundles solved."""
    percent: float
    """The mean improvement of an instance."""
    margin: float
    """Half the width of its 95% interval."""
    unsolved_before: int
    unsolved_after: int

    @property
    def verdict(self) -> str:
        if self.percent < -self.margin:
            return "worse"
        solves_as_many = self.unsolved_after <= self.unsolved_before
        return "better" if self.percent > self.margin and solves_as_many else "no better"


def margin_of_error(values: Floats) -> float:
    """Half the width of the 95% interval of their mean."""
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def _objectives(solver: Solver, batch: Sequence[Instance], method: Method) -> Floats:
    """By seed and instance, at 100 samples each; NaN where nothing feasible was found."""
    runs = (
        solver.solve(batch, seed=seed, method=method, allocation=Allocation.EVEN).results
        for seed in range(_SEEDS)
    )
    return np.array(
        [[r.objective if r.status == Status.SOLVED else np.nan for r in run] for run in runs]
    )


def compare(batch: Sequence[Instance], old: Path, new: Path, workers: int) -> dict[str, Change]:
    runs = []
    for folder in (old, new):
        with Solver(workers=workers, device="cpu", models=folder) as solver:
            runs.append([_objectives(solver, batch, way) for way in _MEASURES.values()])
    maximises = PROBLEMS[batch[0].problem].maximises
    return {
        name: change(before, after, maximises)
        for name, before, after in zip(_MEASURES, *runs, strict=True)
    }


def change(before: Floats, after: Floats, maximises: bool) -> Change:
    """The interval is over instances, since an instance's seeds are not independent evidence."""
    unsolved, both = [int(np.isnan(x).sum()) for x in (before, after)], ~np.isnan(before + after)
    counts = both.sum(axis=0)
    old, new = (x.sum(axis=0, where=both)[counts > 0] / counts[counts > 0] for x in (before, after))
    if len(old) < 2:
        return Change(np.nan, np.nan, np.nan, np.nan, *unsolved)
    sizes = np.where(old > 0, old, np.where(new > 0, new, 1.0))
    gains = 100 * (new - old if maximises else old - new) / sizes
    return Change(old.mean(), new.mean(), gains.mean(), margin_of_error(gains), *unsolved)
