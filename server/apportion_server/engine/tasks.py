"""Work as a list of keyed tasks, and the interface of whatever runs them."""

import hashlib
import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from apportion.messages import Result
from apportion_models.budgets import Budgets
from apportion_models.jit import Array
from apportion_models.problem import Outcomes, Solution
from apportion_server.engine.blocks import Block

HELD_SIZE = 100_000
"""Compiled blocks are kept between rounds up to this many stops, about 200 MB. Others are compiled
again."""


@dataclass(frozen=True)
class Task:
    """Samples for some instances of one block. It is plain data, and can go to another process."""

    block: Block
    rows: Array
    """Of the block."""
    starts: Sequence[Solution | None]
    budgets: Budgets
    """Their `deadline` is the request's. The executor sets their `stop_at` when the task starts."""
    verifies: Array
    """For each row, whether this is its last work, so that its worker also verifies the answer."""
    again: bool = False
    """Whether a later round will want the compiled block."""
    time_share: float = 1.0
    """The task may use this much of the time that is left when it starts."""

    @property
    def seconds_to_verify(self) -> float:
        return float(self.block.estimates.to_verify[self.rows] @ self.verifies)

    def seconds(self, started: float) -> float:
        """For compiling and sampling."""
        if (deadline := self.budgets.deadline) == math.inf:
            return math.inf
        return self.time_share * (deadline - started) - self.seconds_to_verify

    def with_deadline(self, deadline: float) -> Task:
        return replace(self, budgets=replace(self.budgets, deadline=deadline))


class TaskResult(NamedTuple):
    outcomes: Outcomes
    results: Sequence[Result]
    """Of the rows that the task verifies."""


class Executor(Protocol):
    """Runs the tasks of one request."""

    @property
    def workers(self) -> int: ...

    @property
    def device(self) -> str:
        """What it samples on."""

    def size_up(self, seconds: float) -> None:
        """Hear about how long the request would take on one core, before `workers` is asked."""

    def run(self, tasks: Sequence[Task]) -> list[TaskResult]:
        """Start the tasks in order, and return their results in that order."""

    def forget(self) -> None:
        """Drop what was compiled, to make room for other blocks."""

    def close(self) -> None: ...


def chain_key(seed: int, run: int, round_number: int, instance: int, chain: int) -> int:
    """The key of a chain's random numbers. An audit is run 1 of its request."""
    packed = struct.pack("<5q", seed, run, instance, round_number, chain)
    return int.from_bytes(hashlib.blake2b(packed, digest_size=8).digest())
