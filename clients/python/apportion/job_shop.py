"""A job shop as callers build it. `protos/apportion/v1/solver.proto` documents each field."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from apportion.instances import Instance


class Job(NamedTuple):
    """Operations that are done one after the other."""

    machines: Sequence[int] = ()
    durations: Sequence[float] = ()
    id: str = ""


class JobShop(Instance):
    """Schedule jobs on machines, so that the last one ends soonest. A job is a `Job`, or a pair of
    its machines and its durations."""

    problem = "job_shop"

    def __init__(
        self,
        jobs: Iterable[Job | tuple[Any, Any]],
        *,
        machine_ids: Iterable[str] = (),
        id: str = "",
        weight: float = 1.0,
    ) -> None:
        self.jobs = tuple(
            Job(tuple(map(operator.index, machines)), tuple(map(float, durations)), str(label))
            for machines, durations, label in (Job(*job) for job in jobs)
        )
        self.machine_ids = tuple(map(str, machine_ids))
        self.id, self.weight = id, float(weight)

    @property
    def operation_count(self) -> int:
        return sum(len(job.machines) for job in self.jobs)
