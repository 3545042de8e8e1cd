"""Job shops to train on."""

import math

import numpy as np
from numpy.random import Generator

from apportion.instances import Instance
from apportion.job_shop import JobShop
from apportion_training.sources import log_uniform

_JOBS_PER_MACHINE = 0.8, 5
# The shares of the shops in which: all jobs pass through one half of the machines before the other;
# jobs differ in length, and skip or return to machines; and durations are far from uniform.
_STAGED, _IRREGULAR, _SKEWED = 0.2, 0.15, 0.2


def random_job_shop(rng: Generator, n: int) -> JobShop:
    """Of about n operations."""
    machines = max(round(math.sqrt(n / log_uniform(rng, *_JOBS_PER_MACHINE))), 2)
    shape, kind = (max(round(n / machines), 2), machines), rng.random()
    stages = np.arange(machines) >= machines // 2 if kind < _STAGED else 0
    routes, lengths = (rng.random(shape) + stages).argsort(axis=1), np.full(shape[0], machines)
    if kind > 1 - _IRREGULAR:
        shape = shape[0], 2 * machines
        routes, lengths = rng.integers(machines, size=shape), rng.integers(1, shape[1], shape[0])
    durations = rng.integers(1, 100, shape)
    if rng.random() < _SKEWED:
        speeds = rng.lognormal(0, rng.uniform(0, 0.3), machines)
        durations = np.ceil(30 * speeds[routes] * rng.lognormal(0, rng.uniform(0.2, 1), shape))
    rows = zip(routes.tolist(), durations.tolist(), lengths.tolist(), strict=True)
    return JobShop((route[:length], times[:length]) for route, times, length in rows)


def thinned_job_shop(instance: Instance, size: int, rng: Generator) -> JobShop:
    """With some of its jobs."""
    assert isinstance(instance, JobShop)
    count = math.ceil(len(instance.jobs) * size / instance.operation_count)
    working = [job for job in instance.jobs if any(job.durations)]
    return JobShop(working[index] for index in rng.permutation(len(working))[:count])
