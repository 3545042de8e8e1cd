"""Checks a schedule on the caller's own numbers. It shares no code with the kernels."""

import numpy as np

from apportion.job_shop import JobShop
from apportion.places import Floats
from apportion_models.job_shop.operations import operation_name, operations_of
from apportion_models.verification import BrokenConstraintError


def verify_schedule(instance: JobShop, starts: Floats) -> float:
    """The makespan. `starts` has an entry for each operation, job by job."""
    jobs, machines, durations = operations = operations_of(instance)
    if len(starts) != len(jobs) or not (np.isfinite(starts) & (starts >= 0)).all():
        raise BrokenConstraintError("not every operation has a start of at least 0")
    ends, busy = starts + durations, np.flatnonzero(durations)
    by_machine = busy[np.lexsort((ends[busy], starts[busy], machines[busy]))]
    for order, shared in ((np.arange(len(jobs)), jobs), (by_machine, machines)):
        before, after = order[:-1], order[1:]
        if (early := (shared[before] == shared[after]) & (starts[after] < ends[before])).any():
            late, soon = (
                operation_name(instance, operations, each[early.argmax()])
                for each in (before, after)
            )
            raise BrokenConstraintError(f"{soon} starts before {late} has ended")
    return float(ends.max())
