"""What the problems that use the rollout kernel have in common."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from apportion.instances import Knapsack
from apportion.messages import Method
from apportion_models import preparation
from apportion_models.bundle import Encoder
from apportion_models.chain import Chain, PolicyChain, TiltedChain
from apportion_models.control import UNATTENDED, Control
from apportion_models.problem import Outcome, Work
from apportion_models.progress import Prepared, RouteProgress
from apportion_models.terrain import Valid


@dataclass(frozen=True)
class SampledProblem:
    maximises: bool
    search: type[Chain]

    def size(self, instance: Valid) -> int:
        return len(instance.weights if isinstance(instance, Knapsack) else instance.places)

    def seconds_to_prepare(self, instance: Valid) -> float:
        return preparation.seconds_to_prepare(instance)

    def seconds_to_sample(self, instance: Valid, method: Method) -> float:
        return self.size(instance) * self.chain(method).seconds_per_stop

    def prepare(
        self, instance: Valid, encoder: Encoder, seconds: float = math.inf, on_cpu: bool = True
    ) -> Prepared | None:
        return preparation.prepare(instance, encoder, seconds, on_cpu)

    def chain(self, method: Method) -> type[Chain]:
        return {Method.POLICY: PolicyChain, Method.TILTED: TiltedChain}.get(method, self.search)

    def spend(
        self,
        prepared: Prepared,
        start: RouteProgress | None,
        work: Work,
        control: Control = UNATTENDED,
    ) -> Outcome:
        return self.chain(work.method)(prepared, start, work, control).run()

    def merge(self, chains: Sequence[RouteProgress]) -> RouteProgress:
        best = min(chains, key=lambda chain: chain.cost)
        return best if len(chains) == 1 else replace(best, elites=tuple(c.stops for c in chains))
