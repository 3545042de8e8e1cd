"""What the problems that the ranking policy serves have in common."""

import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from apportion.instances import Instance
from apportion.messages import Method, Result, Status
from apportion_models.budgets import Budgets, allowance_by_clock
from apportion_models.control import UNATTENDED, Control
from apportion_models.jit import Array
from apportion_models.prediction.sample_stats import KEPT_ATTEMPTS, ProbeStats
from apportion_models.problem import Outcomes, Problem, TimeLimit
from apportion_models.ranking.chain import Chain
from apportion_models.ranking.encoder import ENCODER, SCORER, Encoder, load_encoder
from apportion_models.ranking.model import Memory, Model, Solution
from apportion_models.ranking.scorer import UNLEARNED, Policy
from apportion_models.verification import BrokenConstraintError


class Compiled(NamedTuple):
    model: Model
    policy: Policy


class RankingProblem[I: Instance](Problem[I, list[Compiled], Solution]):
    maximises = False
    architecture = "ranking"
    policy_files = (ENCODER, SCORER)
    time_for_encoder: ClassVar[float]
    """Under a time limit, the encoder runs if there is this many times a compilation's time."""

    @abstractmethod
    def model_of(self, instance: I) -> Model: ...

    @abstractmethod
    def result_of(self, instance: I, solution: Solution) -> Result:
        """It raises `BrokenConstraintError`."""

    def load_policy(self, files: Mapping[str, bytes]) -> Encoder:
        return load_encoder(files)

    def construct(self, instances: Sequence[I]) -> list[Solution]:
        return [
            model.solution_of(model.rough(), Memory()) for model in map(self.model_of, instances)
        ]

    def compile(
        self,
        instances: Sequence[I],
        policy: Encoder,
        limit: TimeLimit | None = None,
        encodes: bool = True,
    ) -> list[Compiled]:
        started, models = time.monotonic(), [*map(self.model_of, instances)]
        usual = float(self.estimate(instances, Method.SEARCH).to_compile.sum()) if limit else 0.0
        if limit and limit.seconds < self.time_for_encoder * limit.pace.factor * usual:
            return [Compiled(model, UNLEARNED) for model in models]
        compiled = [Compiled(model, policy.encode(model.describe())) for model in models]
        if limit:
            limit.pace.observe(time.monotonic() - started, usual)
        return compiled

    def improve(
        self,
        data: list[Compiled],
        rows: Array,
        starts: Sequence[Solution | None],
        budgets: Budgets,
        control: Control = UNATTENDED,
    ) -> Outcomes:
        outcomes, allowances = Outcomes.blank(starts, budgets.probe), budgets.allowances()
        for place, (row, start) in enumerate(zip(rows.tolist(), starts, strict=True)):
            allowance, started = allowance_by_clock(allowances, place), time.monotonic()
            model, policy = data[row]
            if not allowance.samples:
                outcomes.solutions[place] = start or model.solution_of(model.rough(), Memory())
                continue
            chain = Chain(model, policy, start, allowance, control)
            if budgets.method == Method.SEARCH:
                model.search(chain)
            elif chain.has_time():
                chain.sample(allowance.samples, budgets.method == Method.TILTED)
            outcomes.solutions[place], outcomes.proven[place] = chain.solution(), chain.is_proven
            outcomes.rollouts[place] = chain.meter.rollouts
            outcomes.search_samples[place] = chain.meter.search_samples
            outcomes.seconds[place] = time.monotonic() - started
            if outcomes.probe:
                _record(outcomes.probe, place, chain, model)
        return outcomes

    def merge(self, solutions: Sequence[Solution]) -> Solution:
        best = super().merge(solutions)
        elites = {each.cost: each for solution in solutions for each in solution.memory.elites}
        moves = max(solution.memory.moves for solution in solutions)
        return best._replace(memory=best.memory._replace(elites=(*elites.values(),), moves=moves))

    def verify(self, instances: Sequence[I], solutions: Sequence[Solution]) -> list[Result]:
        return [*map(self._verified, instances, solutions, strict=True)]

    def _verified(self, instance: I, solution: Solution) -> Result:
        try:
            return self.result_of(instance, solution)
        except BrokenConstraintError as error:
            return Result(instance.id, Status.NOT_FOUND, f"in the best solution found, {error}")


def _record(seen: ProbeStats, place: int, chain: Chain, model: Model) -> None:
    drawn, searched = (
        [cost for cost in costs[:KEPT_ATTEMPTS] if cost < model.infeasible_cost]
        for costs in (chain.rollout_costs, chain.searched_costs)
    )
    seen.attempts[place, : len(searched or drawn)] = searched or drawn
    seen.rollout[place] = np.mean(drawn) if drawn else np.nan
    # Where there is a bound, its share of the cost says most about what is left to gain.
    cost, choices = chain.best
    seen.coverage[place] = model.bound / cost if model.bound else len(choices) / model.items
