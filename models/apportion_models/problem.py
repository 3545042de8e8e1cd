"""What the engine asks of a problem. A cost is minimised: it is the objective, or its negative."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from apportion.messages import Method, Result, Status
from apportion_models.bundle import Encoder
from apportion_models.control import UNATTENDED, Control
from apportion_models.ledger import Evidence

SECONDS_PER_SAMPLED_STOP = 1.1e-6
"""About what a search sample takes for each stop. Only for a first guess under a time limit."""


class UnsolvedError(Exception):
    """An instance has no answer. The message names the field or the stop."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Work:
    """An order to spend samples on one instance. Without `stop_at`, it fixes the outcome."""

    method: Method
    key: int
    samples: int
    stop_at: float | None = None
    """On the clock of `time.monotonic`."""
    probe: bool = False
    """Whether the allocator will decide on its evidence, and later work may go on from it."""
    grace: float = 0.0
    """Seconds by which `stop_at` may move, if the work is held up by something else."""
    seconds_per_sample: float = 0.0
    """A first guess, if the engine has one. Only work against the clock may use it."""
    instance: int | None = None
    """By which the control knows it. Work on a stand-in for an instance has none."""


class Progress(Protocol):
    """All that one piece of work hands to the next. It is plain data, and never changed."""

    @property
    def cost(self) -> float: ...

    @property
    def feasible(self) -> bool: ...


class Exact(NamedTuple):
    """What an exact method found."""

    progress: Progress
    was_stopped: bool = False
    """Whether the clock or the control ended it early."""


@dataclass(frozen=True)
class Outcome:
    progress: Progress
    rollouts: int = 0
    search_samples: int = 0
    evidence: Evidence | None = None
    """Of a probe."""
    gpu_rollouts: int = 0
    """Of the rollouts."""
    result: Result | None = None
    """Where the worker has verified the progress."""
    seconds: float = 0.0
    """That the samples took, if a CPU drew them all."""

    @property
    def samples(self) -> int:
        return self.rollouts + self.search_samples


class Problem(Protocol):
    """A kind of instance. `prepared` is whatever `prepare` returned."""

    @property
    def maximises(self) -> bool: ...

    def size(self, instance: Any) -> int:
        """The stops, with which the time of a sample grows."""

    def validate(self, instance: Any) -> None:
        """Raise `UnsolvedError` for an instance that is malformed or proven infeasible."""

    def solve_exactly(
        self, instance: Any, method: Method, stop_at: float, control: Control
    ) -> Exact | None:
        """None for an instance that needs samples."""

    def construct(self, instance: Any) -> Progress:
        """Any answer, as quickly as possible."""

    def seconds_to_prepare(self, instance: Any) -> float:
        """An estimate, for time limits."""

    def seconds_to_sample(self, instance: Any, method: Method) -> float:
        """The same."""

    def seconds_to_verify(self, instance: Any) -> float:
        """The same."""

    def prepare(
        self, instance: Any, encoder: Encoder, seconds: float = math.inf, on_cpu: bool = True
    ) -> Any | None:
        """None if `seconds` are too few to prepare and take a sample."""

    def spend(
        self, prepared: Any, start: Any | None, work: Work, control: Control = UNATTENDED
    ) -> Outcome:
        """Never worse than `start`. With no start, it draws a sample even if it is late."""

    def merge(self, chains: Sequence[Any]) -> Progress: ...

    def verify(self, instance: Any, progress: Any) -> Result:
        """The answer, without its samples; `UnsolvedError` if it breaks a constraint."""
