"""Facility location, as the engine sees it."""

import math
from collections.abc import Sequence

import numpy as np

from apportion.facility_location import FacilityLocation
from apportion.messages import Method, Result, Status
from apportion.places import Floats, LatLng, Points
from apportion_models.facility_location import assignment, features, model, opening, swaps
from apportion_models.facility_location.model import RegionModel
from apportion_models.facility_location.validate import validate_location
from apportion_models.facility_location.verify import verify_sites
from apportion_models.problem import Estimates, WarmUp
from apportion_models.ranking.chain import favoured_values
from apportion_models.ranking.model import Solution
from apportion_models.ranking.problem import RankingProblem
from apportion_models.validation import rejections

# Estimates in seconds: for an instance, each customer or site, and each entry of a table.
_TO_COMPILE, _TO_VERIFY = (6e-4, 4e-6, 1e-8), (2e-4, 4e-7, 2e-9)
_KERNELS = (
    *(assignment.new_assignment, opening.roll_out, favoured_values, features.least_columns),
    *(features.distances_to, swaps.load, swaps.anneal, swaps.changes, swaps.relink),
)


class FacilityLocationProblem(RankingProblem[FacilityLocation]):
    name, time_for_encoder = FacilityLocation.problem, 10

    def sizes(self, instances: Sequence[FacilityLocation]) -> Floats:
        return np.array([max(instance.shape) for instance in instances], float)

    def estimate(self, instances: Sequence[FacilityLocation], method: Method) -> Estimates:
        rows = np.array([_estimates(instance, method) for instance in instances]).reshape(-1, 3)
        return Estimates(self.sizes(instances), *rows.T.copy())

    def validate(self, instances: Sequence[FacilityLocation]) -> list[Result | None]:
        return rejections(validate_location, instances)

    def model_of(self, instance: FacilityLocation) -> RegionModel:
        return RegionModel(instance)

    def result_of(self, instance: FacilityLocation, solution: Solution) -> Result:
        objective, assigned = verify_sites(instance, solution.answer)
        return Result(
            instance.id,
            Status.SOLVED,
            objective=objective,
            open_sites=tuple(solution.answer.tolist()),
            assigned_sites=tuple(assigned.tolist()),
        )

    def warm_ups(self) -> list[WarmUp]:
        example = FacilityLocation(np.random.default_rng(0).random((30, 2)), site_count=4)
        return [WarmUp(lambda _, request: not request.validate_only, _KERNELS, [example])]


def _estimates(instance: FacilityLocation, method: Method) -> tuple[float, float, float]:
    (n, m), is_table = instance.shape, not isinstance(instance.customers, Points | LatLng)
    parts = 1, n + m, n * m * is_table
    per_sample = model.seconds_per_sample(n, m)
    if method != Method.SEARCH:
        opened = max(min(instance.site_count or math.sqrt(m), m), 1)
        per_sample = model.seconds_per_rollout(n, opened, is_table)
    return math.sumprod(parts, _TO_COMPILE), per_sample, math.sumprod(parts, _TO_VERIFY)
