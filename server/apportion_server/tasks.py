"""Work as a list of keyed tasks, and the interface of whatever runs them."""

import hashlib
import math
import struct
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

from apportion_models.problem import Outcome, Problem, Progress, UnsolvedError, Work
from apportion_models.terrain import Valid

HELD_STOPS = 100_000
"""Encodings are kept between rounds for this many stops, about 200 MB. Others are made again."""


@dataclass(frozen=True)
class Task:
    """Plain data, which can be sent to another process."""

    index: int
    """Of the instance in its batch."""
    problem: Problem
    instance: Valid
    start: Progress | None
    work: Work
    again: bool = False
    """Whether a later round will want this instance's encoding."""
    deadline: float | None = None
    """The request's, on the clock of `time.monotonic`."""
    time_share: float = 1.0
    """The task may use this much of the time that is left when it starts."""
    verifies: bool = False
    """Whether this is the instance's last work, so that its worker also verifies the answer."""

    def seconds(self, started: float) -> float:
        """For preparing and sampling."""
        if self.deadline is None:
            return math.inf
        verifying = self.problem.seconds_to_verify(self.instance) if self.verifies else 0
        return self.time_share * (self.deadline - started) - verifying


class Executor(Protocol):
    """Runs the tasks of one request."""

    @property
    def workers(self) -> int: ...

    @property
    def device(self) -> str:
        """What it samples on."""

    def size_up(self, seconds: float) -> None:
        """Hear about how long the request would take on one core, before `workers` is asked."""

    def run(self, tasks: Sequence[Task]) -> list[Outcome]:
        """Start the tasks in order, and return their outcomes in that order."""

    def forget(self) -> None:
        """Drop what was prepared, to make room for other instances."""

    def close(self) -> None: ...


class ClusterError(Exception):
    """A cluster cannot be used."""


def task_key(seed: int, run: int, instance: int, round_number: int, chain: int) -> int:
    """The key of a task's random numbers. An audit is run 1 of its request."""
    packed = struct.pack("<5q", seed, run, instance, round_number, chain)
    return int.from_bytes(hashlib.blake2b(packed, digest_size=8).digest())


def verified(task: Task, outcome: Outcome) -> Outcome:
    """With its result, if the task asks for that and the answer holds."""
    with suppress(UnsolvedError):
        if task.verifies:
            return replace(outcome, result=task.problem.verify(task.instance, outcome.progress))
    return outcome
