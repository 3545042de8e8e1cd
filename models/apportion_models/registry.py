"""Every problem that can be solved. To add one, list it here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from apportion.instances import Instance
from apportion.messages import Method
from apportion_models.facility_location.problem import FacilityLocationProblem
from apportion_models.jit import Array
from apportion_models.job_shop.problem import JobShopProblem
from apportion_models.knapsack.problem import KnapsackProblem
from apportion_models.problem import AnyProblem, Estimates
from apportion_models.routing.fleet.dispatch.problem import DispatchProblem
from apportion_models.routing.fleet.textbook.problem import VehicleRoutingProblem
from apportion_models.routing.orienteering.problem import OrienteeringProblem
from apportion_models.routing.prize_collecting.problem import (
    PrizeCollectingProblem,
    StochasticPrizeCollectingProblem,
)
from apportion_models.routing.tsp.problem import TspProblem

_ALL: tuple[AnyProblem, ...] = (
    TspProblem(),
    OrienteeringProblem(),
    PrizeCollectingProblem(),
    StochasticPrizeCollectingProblem(),
    VehicleRoutingProblem(),
    DispatchProblem(),
    KnapsackProblem(),
    JobShopProblem(),
    FacilityLocationProblem(),
)
PROBLEMS = {problem.name: problem for problem in _ALL}


def size_of(instance: Instance) -> int:
    return int(PROBLEMS[instance.problem].sizes([instance])[0])


def by_problem(instances: Iterable[Instance]) -> dict[str, list[Instance]]:
    batch = defaultdict[str, list[Instance]](list)
    for instance in instances:
        batch[instance.problem].append(instance)
    return dict(batch)


def estimate(instances: Sequence[Instance], method: Method) -> tuple[Array, Estimates]:
    """For a mixed batch. Each instance's kind is the place of its problem in `PROBLEMS`."""
    places = {name: kind for kind, name in enumerate(PROBLEMS)}
    kinds = np.array([places[instance.problem] for instance in instances], np.int64)
    columns = np.empty((len(Estimates._fields), len(instances)))
    for name, some in by_problem(instances).items():
        columns[:, kinds == places[name]] = PROBLEMS[name].estimate(some, method)
    return kinds, Estimates(*columns)
