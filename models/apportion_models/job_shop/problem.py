"""The job shop, as the engine sees it."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from apportion.job_shop import JobShop
from apportion.messages import JobSchedule, Method, Result, Status
from apportion.places import Floats
from apportion_models.control import Control
from apportion_models.job_shop import dispatching, schedule, shop, tabu
from apportion_models.job_shop.model import ShopModel, seconds_per_rollout, seconds_per_sample
from apportion_models.job_shop.validate import validate_job_shop
from apportion_models.job_shop.verify import verify_schedule
from apportion_models.problem import Estimates, Exact, WarmUp
from apportion_models.ranking.chain import favoured_values
from apportion_models.ranking.model import Solution
from apportion_models.ranking.problem import RankingProblem
from apportion_models.validation import rejections

# Estimates in seconds: for an instance, and for each of its operations.
_COMPILE_SECONDS, _COMPILE_SECONDS_PER_OPERATION = 4e-4, 1.5e-6
_VERIFY_SECONDS, _VERIFY_SECONDS_PER_OPERATION = 6e-5, 4e-7


class JobShopProblem(RankingProblem[JobShop]):
    name, time_for_encoder = JobShop.problem, 1.5

    def sizes(self, instances: Sequence[JobShop]) -> Floats:
        return np.array([instance.operation_count for instance in instances], float)

    def estimate(self, instances: Sequence[JobShop], method: Method) -> Estimates:
        n = self.sizes(instances)
        return Estimates(
            n,
            n * _COMPILE_SECONDS_PER_OPERATION + _COMPILE_SECONDS,
            seconds_per_sample(n) if method == Method.SEARCH else seconds_per_rollout(n),
            n * _VERIFY_SECONDS_PER_OPERATION + _VERIFY_SECONDS,
        )

    def validate(self, instances: Sequence[JobShop]) -> list[Result | None]:
        return rejections(validate_job_shop, instances)

    def solve_exactly(
        self, instances: Sequence[JobShop], method: Method, stop_at: Floats, control: Control
    ) -> list[Exact | None]:
        """Those in which nothing takes any time."""
        return [
            None
            if any(any(job.durations) for job in each.jobs)
            else Exact(_result(each, np.zeros(each.operation_count), 0.0, True))
            for each in instances
        ]

    def model_of(self, instance: JobShop) -> ShopModel:
        return ShopModel(instance)

    def result_of(self, instance: JobShop, solution: Solution) -> Result:
        return _result(instance, solution.answer, solution.bound, solution.cost <= solution.bound)

    def warm_ups(self) -> list[WarmUp]:
        rng = np.random.default_rng(0)
        example = JobShop([(rng.permutation(6), rng.random(6)) for _ in range(6)])
        kernels = (
            *(dispatching.roll_out, favoured_values, schedule.new_schedule, tabu.search),
            *(shop.one_machine_bound, shop.timetable),
        )
        return [WarmUp(lambda _, request: not request.validate_only, kernels, [example])]


def _result(instance: JobShop, starts: Floats, bound: float, is_proven: bool) -> Result:
    makespan, each = verify_schedule(instance, starts), iter(starts.tolist())
    return Result(
        instance.id,
        Status.SOLVED,
        objective=makespan,
        bound=makespan if is_proven else min(bound, makespan),
        schedule=tuple(JobSchedule((*islice(each, len(job.machines)),)) for job in instance.jobs),
    )
