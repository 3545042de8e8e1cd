"""An instance on its way through the engine."""

import math
from dataclasses import dataclass, replace

from apportion.messages import Probe, Result
from apportion_models.problem import Problem, Progress, UnsolvedError
from apportion_models.terrain import Valid


@dataclass
class Job:
    index: int
    problem: Problem
    instance: Valid
    progress: Progress | None = None
    rollouts: int = 0
    search_samples: int = 0
    gpu_rollouts: int = 0
    probe: Probe | None = None
    severity: float = math.nan
    """How far the probe's mean rollout was from the best cost, relative to it."""
    expected_gain: float = 0.0
    """Over an even split, relative to the objective."""
    result: Result | None = None
    """Of the progress, if a worker has verified it."""

    @property
    def samples(self) -> int:
        return self.rollouts + self.search_samples

    def conclude(self) -> Result:
        try:
            result = self.result or self.problem.verify(self.instance, self.progress)
        except UnsolvedError as error:
            result = Result(self.instance.id, error.status, str(error))
        return replace(
            result, rollouts=self.rollouts, search_samples=self.search_samples, probe=self.probe
        )
