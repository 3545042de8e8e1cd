"""What the engine asks of a problem. It hands over many instances at a time, so that a problem can
work through them in one kernel. A cost is minimised: it is the objective, or its negative."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from apportion.instances import Instance
from apportion.messages import Method, Request, Result, Status
from apportion.places import Floats
from apportion_models.budgets import Budgets
from apportion_models.control import UNATTENDED, Control
from apportion_models.declared import AnyFunction
from apportion_models.jit import Array
from apportion_models.pace import Pace
from apportion_models.prediction.sample_stats import ProbeStats


class Solution(Protocol):
    """All that one piece of work hands to the next. It is plain data, and never changed."""

    @property
    def cost(self) -> float: ...

    @property
    def feasible(self) -> bool: ...


class Estimates(NamedTuple):
    """For each instance. The times are seconds on a usual core, and only guide time limits."""

    sizes: Floats
    """Such as its stops. The time of a sample, and memory, grow with it."""
    to_compile: Floats
    per_sample: Floats
    to_verify: Floats

    def of(self, rows: Array) -> Estimates:
        return Estimates(*(column[rows] for column in self))


class TimeLimit(NamedTuple):
    """Of some instances that are about to be compiled."""

    seconds: float
    """For that, and for their samples."""
    pace: Pace
    """Of compiling. The problem goes by it, and keeps it up to date."""


class Exact(NamedTuple):
    """What an exact method found."""

    result: Result
    was_stopped: bool = False
    """Whether the clock or the control ended it early."""


@dataclass
class Outcomes:
    """What some work came to, with a row for each of its instances."""

    solutions: list[Any]
    rollouts: Array
    search_samples: Array
    gpu_rollouts: Array
    """Of the rollouts."""
    seconds: Floats
    """That the samples took, if a CPU drew them all. Otherwise zero."""
    probe: ProbeStats | None
    proven: Array
    """Whether the solution is known to be optimal. Then it may leave samples unspent."""

    @classmethod
    def blank(cls, solutions: Sequence[Any], probe: bool = False) -> Outcomes:
        """With no samples spent."""
        count = len(solutions)
        rollouts, search_samples, on_gpu = np.zeros((3, count), np.int64)
        seen = ProbeStats.blank(count) if probe else None
        seconds, proven = np.zeros(count), np.zeros(count, bool)
        return cls(list(solutions), rollouts, search_samples, on_gpu, seconds, seen, proven)

    @property
    def samples(self) -> Array:
        return np.asarray(self.rollouts + self.search_samples)


class WarmUp(NamedTuple):
    """Readies the kernels of one part of a problem, before a request's clock starts."""

    is_needed: Callable[[Sequence[Any], Request], bool]
    """For these instances of the problem, in this request. They may be invalid."""
    kernels: Sequence[AnyFunction]
    """Or classes that use kernels. With those that they call, they are compiled side by side."""
    instances: Sequence[Instance] = ()
    """Small ones, whose solving by `method` reaches the part's other kernels."""
    method: Method = Method.SEARCH


class GpuSampler[Data, Plan](Protocol):
    """Draws a problem's rollouts on a GPU. `plan` and `finish` run on the cores, side by side."""

    @property
    def encodes(self) -> bool:
        """Whether the encoder runs on the GPU too."""

    def threads(self, budgets: Budgets) -> int:
        """How many rollouts one launch would draw for these budgets."""

    def plan(
        self, data: Data, rows: Array, starts: Sequence[Any], budgets: Budgets, control: Control
    ) -> Plan:
        """What the GPU should draw, for work that `Problem.improve` would otherwise do."""

    def draw(self, plans: Sequence[Plan], stop_at: float, control: Control) -> None: ...

    def finish(self, plan: Plan, budgets: Budgets, control: Control) -> Outcomes:
        """Spend the rest of the budgets, whose times have moved on since the plan."""


class Problem[I: Instance, Data, S: Solution](ABC):
    """One kind of instance. `Data` is what it compiles a sequence of instances to.

    Every method answers with an entry for each instance, in order. After `validate`, it is given
    only instances that have passed. Any method may run on several threads at once.
    """

    name: ClassVar[str]
    """That of its instances, and of its bundle."""
    maximises: ClassVar[bool]
    architecture: ClassVar[str]
    """Of its policy, as a bundle's card names it."""
    policy_files: ClassVar[tuple[str, ...]]

    @abstractmethod
    def load_policy(self, files: Mapping[str, bytes]) -> Any:
        """From its `policy_files`. It raises if they do not run, and its result can be pickled."""

    @abstractmethod
    def sizes(self, instances: Sequence[I]) -> Floats:
        """As in `Estimates`. The instances may be invalid."""

    @abstractmethod
    def estimate(self, instances: Sequence[I], method: Method) -> Estimates:
        """The instances may be invalid."""

    @abstractmethod
    def validate(self, instances: Sequence[I]) -> list[Result | None]:
        """The result of each instance that is malformed or proven infeasible; None for the rest."""

    def validated(self, instances: Sequence[I]) -> list[Result]:
        """The results of instances that have passed, where nothing more is asked."""
        return [Result(each.id, Status.VALID) for each in instances]

    def solve_exactly(
        self, instances: Sequence[I], method: Method, stop_at: Floats, control: Control
    ) -> list[Exact | None]:
        """Verified results; None for an instance that needs samples. Each has its own time to
        stop."""
        return [None] * len(instances)

    @abstractmethod
    def construct(self, instances: Sequence[I]) -> list[S]:
        """Any solutions, as quickly as possible."""

    @abstractmethod
    def compile(
        self,
        instances: Sequence[I],
        policy: Any,
        limit: TimeLimit | None = None,
        encodes: bool = True,
    ) -> Data:
        """All that is worked out once, before any sample. Under a `limit` it may be done less
        thoroughly. Unless it `encodes`, a GPU will probably run the encoder."""

    @abstractmethod
    def improve(
        self,
        data: Data,
        rows: Array,
        starts: Sequence[S | None],
        budgets: Budgets,
        control: Control = UNATTENDED,
    ) -> Outcomes:
        """Spend a budget on each of these rows of `data`. No solution is worse than its start, and
        a row with no start gets a solution even if it is late."""

    def can_split(self, instance: I) -> bool:
        """Whether several chains that share its samples do about as well as one."""
        return True

    def works_in_parts(self, instance: I, chains: int) -> bool:
        """Whether so many chains of a search should meet often, and each work on a part of the
        instance in between. Each of their budgets then has a `leg`."""
        return False

    def merge(self, solutions: Sequence[S]) -> S:
        """Of chains that worked on one instance side by side."""
        return min(solutions, key=lambda solution: solution.cost)

    @abstractmethod
    def verify(self, instances: Sequence[I], solutions: Sequence[S]) -> list[Result]:
        """New results, scored on the caller's own numbers, without their counts of samples. One
        that breaks a constraint is NOT_FOUND."""

    def warm_ups(self) -> Sequence[WarmUp]:
        return ()

    def gpu_sampler(self, policy: Any) -> GpuSampler[Data, Any] | None:
        """None for a problem that stays on the cores."""
        return None


type AnyProblem = Problem[Any, Any, Any]
