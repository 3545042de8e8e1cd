"""What a request has to share, samples or time, and what each instance's work takes of it."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from apportion.messages import Allocation, Method, Request, sample_budget
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.prediction.sample_stats import SampleStats
from apportion_models.problem import Estimates
from apportion_models.registry import PROBLEMS
from apportion_server.engine.jobs import Jobs
from apportion_server.engine.paces import Paces
from apportion_server.engine.target import cap_in_seconds

_SECONDS_PER_ROUND = 3e-5  # For each instance, beside its samples.
_LEAST_FOR_SAMPLES = 0.2  # Of the time. With less, instances are compiled less thoroughly.


@dataclass
class Budget:
    samples: int
    deadline: float
    """Infinite without a time limit. Then nothing here depends on a clock or a pace."""
    workers: int
    is_time: bool
    """Whether the time will run out first, so that it is what is shared."""
    method: Method
    paces: Paces
    kinds: Array
    estimates: Estimates
    has_overheads: bool
    """False if an instance pays for compiling and verifying out of its own even share."""

    @classmethod
    def of(
        cls, jobs: Jobs, request: Request, deadline: float, workers: int, paces: Paces
    ) -> Budget:
        is_time = request.sample_budget is None and request.time_limit is not None
        samples, is_learned = sample_budget(request), request.allocation != Allocation.EVEN
        budget = cls(
            samples,
            deadline,
            workers,
            is_time,
            request.method,
            paces,
            jobs.kinds,
            jobs.estimates,
            is_learned,
        )
        if budget.is_timed and is_learned:
            budget.is_time |= samples * float(budget.per_sample.mean()) > budget.spare_seconds()
        return budget

    def part(self, rows: Array, samples: int, deadline: float) -> Budget:
        some = {"kinds": self.kinds[rows], "estimates": self.estimates.of(rows)}
        return replace(self, samples=samples, deadline=deadline, **some)  # type: ignore[arg-type]

    @property
    def is_timed(self) -> bool:
        return self.deadline < math.inf

    @property
    def per_sample(self) -> Floats:
        """In seconds, at the present pace."""
        if not self.is_timed:
            return self.estimates.per_sample
        factors = np.array([self.paces.factor(name, self.method) for name in PROBLEMS])
        return np.asarray(self.estimates.per_sample * factors[self.kinds])

    @property
    def prices(self) -> Floats:
        return self.per_sample if self.is_time else np.ones(len(self.kinds))

    def left(self, stats: SampleStats) -> float:
        """For samples, in the units of `prices`. It is never zero."""
        if not self.is_time:
            return max(self.samples - stats.samples.sum(), 1e-3)
        return max(self.spare_seconds(stats), _LEAST_FOR_SAMPLES * self.core_seconds(), 1e-9)

    def core_seconds(self) -> float:
        return (self.deadline - time.monotonic()) * self.workers

    def spare_seconds(self, stats: SampleStats | None = None) -> float:
        return self.core_seconds() - float(self.seconds(0.0, stats).sum())

    def seconds(self, samples: Array | float, stats: SampleStats | None = None) -> Floats:
        """Of each instance's work in the next round."""
        compiling = 0 if stats and stats.rounds else self.estimates.to_compile
        overheads = self.estimates.to_verify + _SECONDS_PER_ROUND + compiling
        return np.asarray(samples * self.per_sample + self.has_overheads * overheads)


def seconds_to_solve(estimates: Estimates, request: Request) -> float:
    """An estimate for one core and an even split, with no time limit. A target takes no more."""
    sampling = sample_budget(request) * float(estimates.per_sample.mean())
    sampling = min(sampling, cap_in_seconds(estimates, request))
    return float(estimates.to_compile.sum() + sampling)
