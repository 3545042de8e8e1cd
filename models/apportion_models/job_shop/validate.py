"""Checks a job shop's numbers."""

from apportion.job_shop import JobShop
from apportion_models.job_shop.operations import job_name
from apportion_models.validation import MAX_SIZE, invalid
from apportion_models.verification import number

_LONGEST = 1e15


def validate_job_shop(instance: JobShop) -> None:
    if not instance.jobs:
        raise invalid("jobs is empty; a job shop needs at least one")
    if (count := instance.operation_count) > MAX_SIZE:
        raise invalid(f"jobs has {count} operations; the most is {MAX_SIZE}")
    last = min(len(instance.machine_ids) or MAX_SIZE, MAX_SIZE) - 1
    for job, (machines, durations, _) in enumerate(instance.jobs):
        if not machines or len(machines) != len(durations):
            counts = f"{len(machines)} machines and {len(durations)} durations"
            advice = "a job needs at least one operation, and each needs one of both"
            raise invalid(f"{job_name(instance, job)} has {counts}; {advice}")
        for step, (machine, duration) in enumerate(zip(machines, durations, strict=True)):
            if not 0 <= machine <= last:
                cause = f"is on machine {machine}; it must be from 0 to {last}"
            elif not 0 <= duration <= _LONGEST:
                cause = f"has the duration {number(duration)}; it must be from 0 to {_LONGEST:g}"
            else:
                continue
            raise invalid(f"operation {step} of {job_name(instance, job)} {cause}")
