"""The instances of a request that need samples, on their way through the engine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apportion.instances import Instance
from apportion.messages import Result
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.prediction.gap_predictor import Effort, Gaps
from apportion_models.problem import Estimates
from apportion_models.registry import PROBLEMS
from apportion_server.engine.quality import GapPredictors


@dataclass
class Jobs:
    """Each array has a row for each instance."""

    indices: Array
    """In the request."""
    instances: Array
    kinds: Array
    """The places of their problems in the registry."""
    estimate_rows: Floats
    solutions: Array
    costs: Floats
    """Of the solutions; NaN where none is feasible."""
    earlier_costs: Floats
    earlier_samples: Floats
    """Both are from before each one's latest round."""
    proven: Array
    """Whether the solution is known to be optimal."""
    rollouts: Array
    search_samples: Array
    gpu_rollouts: Array
    probes: Array
    results: Array
    """Of the solutions that a worker has verified."""
    severities: Floats
    """How far the probe's mean rollout was from the best cost, relative to it."""
    expected_gains: Floats
    """Over an even split, relative to the objective."""

    @classmethod
    def of(
        cls, indices: Array, instances: Sequence[Instance], kinds: Array, estimates: Estimates
    ) -> Jobs:
        count = len(indices)
        solutions, probes, results = np.full((3, count), None)
        rollouts, search_samples, gpu_rollouts = np.zeros((3, count), np.int64)
        costs, severities = np.full((2, count), np.nan)
        return cls(
            indices,
            objects(instances),
            kinds,
            np.array(estimates).T,
            solutions,
            costs,
            np.full(count, np.nan),
            np.zeros(count),
            np.zeros(count, bool),
            rollouts,
            search_samples,
            gpu_rollouts,
            probes,
            results,
            severities,
            np.zeros(count),
        )

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def estimates(self) -> Estimates:
        rows = self.estimate_rows
        return Estimates(rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3])

    @property
    def samples(self) -> Array:
        return np.asarray(self.rollouts + self.search_samples)

    def begin_round(self, rows: Array) -> None:
        self.earlier_costs[rows], self.earlier_samples[rows] = self.costs[rows], self.samples[rows]

    def gaps(self, predictors: GapPredictors) -> Gaps:
        """A round that found the first feasible solution counts as having gained all."""
        gained = self.earlier_costs - self.costs
        gains = np.fmin(gained / (np.abs(self.costs) + 1e-300), 1).clip(0)
        effort = Effort(self.estimates.sizes, self.samples, self.earlier_samples, gains)
        expected, likely_max = predictors.gaps(self.kinds, effort)
        return Gaps(expected * ~self.proven, likely_max * ~self.proven)

    def part(self, rows: Array) -> Jobs:
        return Jobs(**{name: column[rows] for name, column in vars(self).items()})

    def update(self, rows: Array, part: Jobs) -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(part, name)

    def conclude(self) -> list[Result]:
        """The verified results, with their counts of samples."""
        waiting = np.array([result is None for result in self.results.tolist()], bool)
        for kind, problem in enumerate(PROBLEMS.values()) if waiting.any() else ():
            if (rows := waiting & (self.kinds == kind)).any():
                verified = problem.verify(
                    self.instances[rows].tolist(), self.solutions[rows].tolist()
                )
                self.results[rows] = objects(verified)
        results: list[Result] = self.results.tolist()
        columns = self.rollouts.tolist(), self.search_samples.tolist(), self.probes.tolist()
        for result, rollouts, searched, probe in zip(results, *columns, strict=True):
            # Nobody else holds it yet, and a copy would take longer than a small instance's search.
            vars(result).update(rollouts=rollouts, search_samples=searched, probe=probe)
        return results


def objects(values: Sequence[object]) -> Array:
    return np.fromiter(values, object, len(values))
