"""What the problems that the routing policy serves have in common."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from apportion.instances import Instance
from apportion.messages import Method
from apportion_models.budgets import Budgets, allowance_at
from apportion_models.control import UNATTENDED, Control
from apportion_models.jit import Array
from apportion_models.meter import SLICES
from apportion_models.problem import Estimates, GpuSampler, Outcomes, Problem, TimeLimit
from apportion_models.routing.data import ProblemData
from apportion_models.routing.data_list import DataList, list_of, row_of
from apportion_models.routing.policy.chain import Chain, PolicyChain, TiltedChain
from apportion_models.routing.policy.chain_batch import ChainBatch, Encodings, policy_of, record
from apportion_models.routing.policy.decoder import Policy
from apportion_models.routing.policy.encoder import (
    DECODER,
    ENCODER,
    Encoder,
    load_encoder,
    unlearned_encodings,
)
from apportion_models.routing.policy.tiers import WHOLE, Tier, TierParams, tier_for
from apportion_models.routing.solution import NO_SOLUTION, RouteSolution, pack_solutions

SAMPLERS: Mapping[Method, type[Chain]] = {Method.POLICY: PolicyChain, Method.TILTED: TiltedChain}


@dataclass(frozen=True)
class Compiled[I]:
    instances: Sequence[I]
    held: DataList | None
    """None if there was no time for graphs."""
    encode: Callable[[], Encodings]
    """It runs the encoder on the CPU at most once; where a GPU samples, perhaps never."""
    initial: Sequence[RouteSolution]
    """Each one's first chain starts with it."""
    searches: Sequence[type[Chain]]
    has_policy: bool
    samplers: Mapping[Method, type[Chain]] = field(default_factory=lambda: SAMPLERS)

    def data(self, row: int) -> ProblemData:
        assert self.held is not None
        return row_of(self.held, row)

    def policy(self, row: int, n: int) -> Policy:
        return policy_of(self.encode(), row, n)

    def chain(self, row: int, method: Method) -> type[Chain]:
        return self.samplers.get(method) or self.searches[row]


class Sampling[I](ABC):
    """Compiles instances for the policy, and spends budgets on them."""

    search: ClassVar[type[Chain]]
    """For `Method.SEARCH`."""
    samplers: ClassVar[Mapping[Method, type[Chain]]] = SAMPLERS
    """For the other methods."""
    tiers: ClassVar[TierParams] = TierParams()

    @abstractmethod
    def estimate(self, instances: Sequence[I], method: Method) -> Estimates: ...

    @abstractmethod
    def problem_data(self, instance: I) -> ProblemData: ...

    @abstractmethod
    def construct(self, instances: Sequence[I], descent_rounds: int = 0) -> list[RouteSolution]: ...

    def list_data(self, instances: Sequence[I], tier: Tier) -> tuple[DataList, list[ProblemData]]:
        """With their graphs. The list in Python may lack these."""
        rows = [*map(self.problem_data, instances)]
        return list_of(rows), rows

    def first_solutions(
        self, instances: Sequence[I], held: DataList, tier: Tier
    ) -> list[RouteSolution]:
        return [NO_SOLUTION] * len(instances)

    def search_for(self, data: ProblemData) -> type[Chain]:
        return self.search

    def load_policy(self, files: Mapping[str, bytes]) -> Encoder:
        return load_encoder(files)

    def chain(self, method: Method) -> type[Chain]:
        return self.samplers.get(method, self.search)

    def compile(
        self,
        instances: Sequence[I],
        policy: Encoder,
        limit: TimeLimit | None = None,
        encodes: bool = True,
    ) -> Compiled[I]:
        if limit is None:
            return self.compile_at(instances, policy, WHOLE, encodes)
        started, estimates = time.monotonic(), self.estimate(instances, Method.SEARCH)
        usual, largest = float(estimates.to_compile.sum()), int(estimates.sizes.max())
        tier = tier_for(self.tiers, limit.seconds / (limit.pace.factor * usual), largest)
        stop_at = started + self.tiers.most_for_encoder * limit.seconds
        compiled = self.compile_at(instances, policy, tier, encodes, stop_at)
        if encodes:
            limit.pace.observe(time.monotonic() - started, tier.share * usual)
        return compiled

    def constructed(self, instances: Sequence[I], descent_rounds: int = 0) -> Compiled[I]:
        """With no graphs, and so no samples to come."""
        unused = partial(unlearned_encodings, [0])
        return Compiled(
            instances, None, unused, self.construct(instances, descent_rounds), (), False
        )

    def compile_at(
        self,
        instances: Sequence[I],
        encoder: Encoder,
        tier: Tier,
        encodes: bool,
        stop_at: float = math.inf,
    ) -> Compiled[I]:
        if not tier.ascent_rounds:
            return self.constructed(instances, tier.descent_rounds)
        held, rows = self.list_data(instances, tier)
        sizes = [len(data.constraints.rewards) for data in rows]
        encode = cache(
            partial(encoder.encode_all, held, sizes, stop_at if encodes else math.inf)
            if tier.has_policy
            else partial(unlearned_encodings, sizes)
        )
        if encodes:  # Now, so that it does not count against a search.
            encode()
        initial = self.first_solutions(instances, held, tier)
        searches = [*map(self.search_for, rows)]
        return Compiled(instances, held, encode, initial, searches, tier.has_policy, self.samplers)

    def improve(
        self,
        data: Compiled[I],
        rows: Array,
        starts: Sequence[RouteSolution | None],
        budgets: Budgets,
        control: Control = UNATTENDED,
    ) -> Outcomes:
        begun = [
            start or data.initial[row] for start, row in zip(starts, rows.tolist(), strict=True)
        ]
        outcomes = Outcomes.blank(begun, budgets.probe)
        if data.held is not None:
            allowances = budgets.allowances()
            for kind, places, in_kernel in _calls(data, rows, budgets):
                control.pause()
                if control.is_stopped:
                    allowances = allowances._replace(deadline=0.0)
                if in_kernel and kind.run_all:
                    packed = pack_solutions([begun[place] for place in places])
                    block = data.encode(), kind.tilt_params
                    batch = ChainBatch(*block, rows, allowances, np.array(places), packed)
                    record(outcomes, places, kind.run_all(data.held, batch))
                    continue
                (place,) = places
                own = data.data(rows[place])
                policy = data.policy(rows[place], len(own.graph.scale))
                allowance = allowance_at(allowances, place)
                chain = kind(own, policy, kind.tilt_params, begun[place], allowance, control)
                record(outcomes, places, [chain.run()])
        if idle := [place for place, each in enumerate(outcomes.solutions) if each is NO_SOLUTION]:
            constructed = self.construct([data.instances[rows[place]] for place in idle])
            for place, solution in zip(idle, constructed, strict=True):
                outcomes.solutions[place] = solution
        return outcomes

    def gpu_sampler(self, policy: Encoder) -> GpuSampler[Compiled[I], Any]:
        from apportion_models.routing.gpu.sampler import RolloutSampler

        return RolloutSampler(self, policy)


class PolicyProblem[I: Instance](Sampling[I], Problem[I, Compiled[I], RouteSolution]):
    """One whose solutions are the policy's own kind of route."""

    architecture = "message-passing"
    policy_files = (ENCODER, DECODER)

    def merge(self, solutions: Sequence[RouteSolution]) -> RouteSolution:
        return super().merge(solutions)._replace(elites=[each.stops for each in solutions])


def _calls(
    data: Compiled[Any], rows: Array, budgets: Budgets
) -> Iterator[tuple[type[Chain], list[int], bool]]:
    """The places with samples, in order, and whether they run in a kernel. Those that do go
    together, as many as fit in one slice."""
    places: list[int] = []
    last, spent = Chain, 0.0
    columns = rows.tolist(), budgets.samples.tolist(), budgets.seconds().tolist()
    for place, (row, samples, seconds) in enumerate(zip(*columns, strict=True)):
        if not samples:
            continue
        kind = data.chain(row, budgets.method)
        if places and (kind is not last or spent + seconds > SLICES.seconds):
            yield last, places, True
            places, spent = [], 0.0
        if seconds > SLICES.seconds or not kind.run_all:
            yield kind, [place], False
        else:
            places.append(place)
            last, spent = kind, spent + seconds
    if places:
        yield last, places, True
