"""What the problems that the routing policy serves have in common."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, NamedTuple

from apportion.instances import Instance
from apportion.messages import Method
from apportion.places import Floats
from apportion_models.budgets import Budgets
from apportion_models.control import UNATTENDED, Control
from apportion_models.jit import Array
from apportion_models.problem import GpuSampler, Outcomes, Problem
from apportion_models.routing.data import ProblemData
from apportion_models.routing.held_karp import ROUNDS
from apportion_models.routing.policy.chain import Chain, PolicyChain, TiltedChain
from apportion_models.routing.policy.decoder import nearest_neighbour_policy
from apportion_models.routing.policy.encoder import DECODER, ENCODER, Encoder, load_encoder
from apportion_models.routing.policy.features import describe
from apportion_models.routing.solution import Prepared, RouteSolution


@dataclass(frozen=True)
class CompileParams:
    """How thoroughly an instance is compiled under a time limit. Each is a multiple of the time
    that compiling is estimated to take. With less, that time is worth more to the search."""

    for_encoder: float = 2.5
    """From this much on, the encoder runs."""
    for_graph: float = 0.45
    """From this much on there is a graph, on which a nearest-neighbour rule stands in for the
    policy. With less, the instance gets only a constructed solution."""
    ascent_rounds: int = 6
    """Of the Held-Karp ascent on that graph, for each further multiple."""
    least_search_seconds: float = 3e-4


class Compiled[I](NamedTuple):
    instances: Sequence[I]
    prepared: list[Prepared | None]
    """None where there was no time."""


class PolicyProblem[I: Instance](Problem[I, Compiled[I], RouteSolution]):
    architecture = "message-passing"
    policy_files = (ENCODER, DECODER)
    search: ClassVar[type[Chain]]
    """For `Method.SEARCH`."""
    compile_params: ClassVar[CompileParams] = CompileParams()

    @abstractmethod
    def problem_data(self, instance: I, ascent_rounds: int = ROUNDS) -> ProblemData: ...

    @abstractmethod
    def first_solution(
        self, instance: I, data: ProblemData, has_policy: bool
    ) -> RouteSolution | None:
        """One that the first chain starts with."""

    def load_policy(self, files: Mapping[str, bytes]) -> Encoder:
        return load_encoder(files)

    def chain(self, method: Method) -> type[Chain]:
        return {Method.POLICY: PolicyChain, Method.TILTED: TiltedChain}.get(method, self.search)

    def compile(
        self,
        instances: Sequence[I],
        policy: Encoder,
        seconds: Floats | None = None,
        encodes: bool = True,
    ) -> Compiled[I]:
        usual = self.estimate(instances, Method.SEARCH).to_compile.tolist()
        times = [math.inf] * len(instances) if seconds is None else seconds.tolist()
        prepared = [*map(partial(self._prepare, policy), instances, times, usual, strict=True)]
        for each in prepared if encodes else ():  # Now, so that it does not count against a search.
            if each:
                each.encode()
        return Compiled(instances, prepared)

    def _prepare(
        self, encoder: Encoder, instance: I, seconds: float, usual: float
    ) -> Prepared | None:
        params, plenty = self.compile_params, seconds / usual
        if has_policy := plenty >= params.for_encoder:
            data = self.problem_data(instance)
            encode = cache(lambda: encoder.encode(describe(*data)))
        elif seconds - params.least_search_seconds >= params.for_graph * usual:
            rounds = 1 + round(params.ascent_rounds * (plenty - params.for_graph))
            data = self.problem_data(instance, rounds)
            encode = cache(partial(nearest_neighbour_policy, len(data.graph.scale)))
        else:
            return None
        return Prepared(data, encode, self.first_solution(instance, data, has_policy), has_policy)

    def improve(
        self,
        data: Compiled[I],
        rows: Array,
        starts: Sequence[RouteSolution | None],
        budgets: Budgets,
        control: Control = UNATTENDED,
    ) -> Outcomes:
        outcomes, chain = Outcomes.blank(starts, budgets.probe), self.chain(budgets.method)
        for place, (row, allowance) in enumerate(zip(rows, budgets.allowances(), strict=True)):
            if (prepared := data.prepared[row]) and allowance.samples:
                chain(prepared, starts[place], allowance, control).run(outcomes, place)
            elif starts[place] is None:
                (outcomes.solutions[place],) = self.construct([data.instances[row]])
        return outcomes

    def merge(self, solutions: Sequence[RouteSolution]) -> RouteSolution:
        return replace(super().merge(solutions), elites=tuple(each.stops for each in solutions))

    def gpu_sampler(self, policy: Encoder) -> GpuSampler[Compiled[I], Any]:
        from apportion_models.routing.gpu.sampler import RolloutSampler

        return RolloutSampler(self, policy)
