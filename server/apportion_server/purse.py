"""What a campaign has to share, samples or time, and what each instance's work takes of it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from apportion.messages import Allocation, Method, Request, sample_budget
from apportion.places import Floats
from apportion_models.catalogue import PROBLEMS
from apportion_models.kernels.jit import Array
from apportion_models.ledger import Ledger
from apportion_models.terrain import Valid
from apportion_server.job import Job

_SECONDS_PER_TASK = 2e-4
_THIN_SECONDS = 0.01  # Timings of less than this change an estimate only a little.
_PACE_RANGE = (0.3, 4)
_LEAST_FOR_SAMPLES = 0.2  # Of the time. With less, instances are prepared less thoroughly.


Paces = dict[tuple[str, Method], float]
"""By problem and method: what samples have lately taken here, as a multiple of the estimate."""


@dataclass
class Purse:
    samples: int
    deadline: float | None
    workers: int
    is_time: bool
    """Whether the time will run out first, so that it is what is shared."""
    paces: Paces
    used_paces: Paces
    """Those that `per_sample` includes, in the order of the kinds."""
    kinds: Array
    """Instances of one problem have the same number, counted from zero."""
    stops: Floats
    per_sample: Floats
    to_prepare: Floats
    per_task: Floats
    """The three are estimates, in seconds."""

    @classmethod
    def of(
        cls,
        jobs: Sequence[Job],
        request: Request,
        deadline: float | None,
        workers: int,
        paces: Paces,
    ) -> Purse:
        is_time = request.sample_budget is None and request.time_limit is not None
        samples = sample_budget(request)
        numbers: dict[str, int] = {}
        kinds = np.array([numbers.setdefault(job.instance.problem, len(numbers)) for job in jobs])
        columns = np.array([_estimates(job, request) for job in jobs]).T
        if request.allocation == Allocation.EVEN:
            columns[2:] = 0  # An instance pays for these out of its own even share.
        keys = [(name, request.method) for name in numbers]
        used = {key: 1.0 if deadline is None else paces.get(key, 1.0) for key in keys}
        columns[1] *= np.array([*used.values()])[kinds]
        purse = cls(samples, deadline, workers, is_time, paces, used, kinds, *columns)
        if deadline is not None and request.allocation != Allocation.EVEN:
            purse.is_time |= samples * float(purse.per_sample.mean()) > purse.spare_seconds()
        return purse

    def part(self, rows: Array, samples: int, deadline: float | None) -> Purse:
        columns = ("kinds", "stops", "per_sample", "to_prepare", "per_task")
        some = {name: getattr(self, name)[rows] for name in columns}
        return replace(self, samples=samples, deadline=deadline, **some)

    @property
    def problems(self) -> list[str]:
        """In the order of the kinds."""
        return [problem for problem, _ in self.used_paces]

    @property
    def prices(self) -> Floats:
        return self.per_sample if self.is_time else np.ones(len(self.stops))

    def left(self, ledger: Ledger) -> float:
        """For samples, in the units of `prices`. It is never zero."""
        if not self.is_time:
            return max(self.samples - ledger.samples.sum(), 1e-3)
        return max(self.spare_seconds(ledger), _LEAST_FOR_SAMPLES * self.core_seconds(), 1e-9)

    def core_seconds(self) -> float:
        assert self.deadline is not None
        return (self.deadline - time.monotonic()) * self.workers

    def spare_seconds(self, ledger: Ledger | None = None) -> float:
        return self.core_seconds() - float(self.seconds(0.0, ledger).sum())

    def seconds(self, samples: Array | float, ledger: Ledger | None = None) -> Floats:
        """Of each instance's next task."""
        preparing = 0 if ledger and ledger.rounds else self.to_prepare
        return np.asarray(samples * self.per_sample + self.per_task + preparing)

    def learn(self, samples: Floats, seconds: Floats) -> None:
        """From a round's timings, pooled by problem, since any one task may have been held up."""
        if self.deadline is None:
            return
        timed = (samples > 0) & (seconds > 0)
        real, expected = (
            np.bincount(self.kinds, each * timed, len(self.used_paces)) + _THIN_SECONDS
            for each in (seconds, samples * self.per_sample + _SECONDS_PER_TASK)
        )
        old = np.array([*self.used_paces.values()])
        new = np.clip(old * real / expected, *_PACE_RANGE)
        self.per_sample = self.per_sample * (new / old)[self.kinds]
        self.used_paces = dict(zip(self.used_paces, new.tolist(), strict=True))
        self.paces.update(self.used_paces)


def seconds_to_solve(batch: Sequence[Valid], request: Request) -> float:
    """An estimate for one core and an even split, with no time limit."""
    each, pairs = sample_budget(request) / len(batch), ((PROBLEMS[i.problem], i) for i in batch)
    return sum(
        problem.seconds_to_prepare(one) + each * problem.seconds_to_sample(one, request.method)
        for problem, one in pairs
    )


def _estimates(job: Job, request: Request) -> tuple[float, float, float, float]:
    problem, instance = job.problem, job.instance
    return (
        problem.size(instance),
        problem.seconds_to_sample(instance, request.method),
        problem.seconds_to_prepare(instance),
        problem.seconds_to_verify(instance) + _SECONDS_PER_TASK,
    )
