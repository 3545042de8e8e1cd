"""A job shop's operations end to end, in the caller's own numbers, and what messages call them."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apportion.job_shop import JobShop
from apportion.places import Floats


class Operations(NamedTuple):
    jobs: NDArray[np.int64]
    machines: NDArray[np.int64]
    durations: Floats


def operations_of(instance: JobShop) -> Operations:
    machines, durations, _ = zip(*instance.jobs, strict=True)
    return Operations(
        np.arange(len(machines)).repeat([*map(len, machines)]),
        np.fromiter(chain.from_iterable(machines), np.int64),
        np.fromiter(chain.from_iterable(durations), np.float64),
    )


def job_name(instance: JobShop, job: int) -> str:
    label = instance.jobs[job].id
    return f"jobs[{job}]" + f" ({label[:60]!r})" * bool(label)


def operation_name(instance: JobShop, operations: Operations, index: int) -> str:
    job = int(operations.jobs[index])
    return f"operation {index - operations.jobs.searchsorted(job)} of {job_name(instance, job)}"
