"""Requests and responses. `protos/apportion/v1/solver.proto` documents each field."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from numbers import Integral, Real
from typing import NamedTuple

from apportion.instances import Instance

DEFAULT_SAMPLES_PER_INSTANCE = 100
MAX_INSTANCES = 50_000
MAX_SAMPLES = 2**31 - 1
MAX_SECONDS = 315_576_000_000  # The longest protobuf Duration.


class InvalidRequestError(ValueError):
    """The request as a whole cannot be run."""


class Method(IntEnum):
    POLICY = 1
    TILTED = 2
    SEARCH = 3


class Allocation(IntEnum):
    LEARNED = 1
    EVEN = 2


class Status(IntEnum):
    SOLVED = 1
    INVALID = 2
    INFEASIBLE = 3
    NOT_FOUND = 4
    VALID = 5
    PARTIAL = 6

    @property
    def has_answer(self) -> bool:
        return self in (Status.SOLVED, Status.PARTIAL)


class StopReason(IntEnum):
    COMPLETE = 1
    SAMPLE_BUDGET = 2
    TIME_LIMIT = 3
    DEADLINE = 4
    SHUTDOWN = 5
    CANCELLED = 6
    TARGET = 7


class Reason(IntEnum):
    UNREACHABLE = 1
    NO_ROOM = 2
    NOT_WORTH_IT = 3
    WINDOW = 4
    CAPACITY = 5
    SKILLS = 6
    MAX_DURATION = 7
    MAX_LENGTH = 8
    NO_VEHICLE = 9


class VisitKind(IntEnum):
    START = 1
    DELIVERY = 2
    PICKUP = 3
    RELOAD = 4
    BREAK = 5
    END = 6


DEFAULT_METHOD = Method.SEARCH


@dataclass(frozen=True)
class Request:
    instances: Sequence[Instance]
    sample_budget: int | None = None
    time_limit: float | None = None
    """In seconds."""
    seed: int = 0
    method: Method = DEFAULT_METHOD
    allocation: Allocation = Allocation.LEARNED
    audit: bool = False
    validate_only: bool = False
    target_gap_percent: float | None = None

    def __post_init__(self) -> None:
        if not self.instances:
            raise InvalidRequestError("instances is empty; a batch needs at least one")
        if len(self.instances) > MAX_INSTANCES:
            count = len(self.instances)
            raise InvalidRequestError(f"instances has {count} entries; the most is {MAX_INSTANCES}")
        for index, instance in enumerate(self.instances):
            if not isinstance(instance, Instance):
                raise InvalidRequestError(
                    f"instances[{index}] is a {type(instance).__name__}; "
                    "it must be an instance such as Tsp or Orienteering"
                )
        if self.sample_budget is not None:
            _require_whole("sample_budget", self.sample_budget, len(self.instances), MAX_SAMPLES)
        _require_whole("seed", self.seed, -(2**63), 2**63 - 1)
        seconds = self.time_limit
        if seconds is not None and not (isinstance(seconds, Real) and 0 < seconds <= MAX_SECONDS):
            raise InvalidRequestError(
                f"time_limit is {seconds!r}; it must be a positive, finite number of seconds"
            )
        target = self.target_gap_percent
        if target is not None and not (isinstance(target, Real) and 0 < target <= 100):
            raise InvalidRequestError(
                f"target_gap_percent is {target!r}; it must be above 0, and at most 100"
            )
        _require_member("method", self.method, Method)
        _require_member("allocation", self.allocation, Allocation)


def sample_budget(request: Request) -> int:
    default = DEFAULT_SAMPLES_PER_INSTANCE * len(request.instances)
    is_limited = request.time_limit or request.target_gap_percent
    return request.sample_budget or (MAX_SAMPLES if is_limited else default)


def _require_whole(field: str, value: object, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        floor = f"{low} (one per instance)" if field == "sample_budget" else low
        raise InvalidRequestError(
            f"{field} is {value!r}; it must be a whole number from {floor} to {high}"
        )


def _require_member(field: str, value: object, choices: type[IntEnum]) -> None:
    if value not in list(choices):
        names = ", ".join(f"{choices.__name__}.{choice.name}" for choice in choices)
        raise InvalidRequestError(f"{field} is {value!r}; it must be one of {names}")


class Visit(NamedTuple):
    """One line of a route's timetable."""

    kind: VisitKind
    order_id: str
    place: int
    arrival: float | None
    start: float | None
    departure: float | None
    load: tuple[float, ...]
    lateness: float = 0.0


class JobSchedule(NamedTuple):
    starts: tuple[float, ...]


class Unassigned(NamedTuple):
    order_id: str
    reason: Reason
    message: str


@dataclass(frozen=True)
class Route:
    stops: tuple[int, ...]
    """In driving order, start and end included."""
    length: float
    load: float = 0.0
    arrival_times: tuple[float, ...] = ()
    stop_ids: tuple[str, ...] = ()
    vehicle_id: str = ""
    copy: int = 0
    duration: float = 0.0
    cost: float = 0.0
    visits: tuple[Visit, ...] = ()


@dataclass(frozen=True)
class Skipped:
    reason: Reason
    stops: tuple[int, ...]
    stop_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Probe:
    samples: int
    objective: float | None
    median_to_minimum: float


@dataclass(frozen=True)
class Result:
    id: str
    status: Status
    message: str = ""
    objective: float = 0.0
    routes: tuple[Route, ...] = ()
    rollouts: int = 0
    search_samples: int = 0
    items: tuple[int, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    reserve_stops: tuple[int, ...] = ()
    probe: Probe | None = None
    bound: float | None = None
    unassigned: tuple[Unassigned, ...] = ()
    changed_order_ids: tuple[str, ...] = ()
    dropped_ids: tuple[str, ...] = ()
    scenarios: tuple[Result, ...] = ()
    objective_change: float | None = None
    schedule: tuple[JobSchedule, ...] = ()
    open_sites: tuple[int, ...] = ()
    assigned_sites: tuple[int, ...] = ()
    expected_gap_percent: float | None = None
    likely_max_gap_percent: float | None = None

    @property
    def samples_used(self) -> int:
        return self.rollouts + self.search_samples


@dataclass(frozen=True)
class Audit:
    low_percent: float
    high_percent: float
    """The 95% interval of the measured gain."""
    more_solved: int
    samples_used: int
    elapsed: float
    equivalent_budget: float | None = None
    core_seconds_saved: float | None = None


@dataclass(frozen=True)
class Gain:
    """The mean relative improvement of the objective over an even split."""

    expected_percent: float = 0.0
    measured_percent: float | None = None
    audit: Audit | None = None
    spread: float | None = None
    equivalent_budget: float | None = None
    """How many times this budget an even split would need to do as well."""
    core_seconds_saved: float | None = None


@dataclass(frozen=True)
class Response:
    results: tuple[Result, ...]
    elapsed: float
    """In seconds."""
    gain: Gain
    device: str = "cpu"
    gpu_rollouts: int = 0
    stop_reason: StopReason | None = None
    """None in a stream, until its last response."""

    @property
    def samples_used(self) -> int:
        return sum(result.samples_used for result in self.results)
