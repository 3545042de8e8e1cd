"""A prize-collecting instance, in the kernels' terms."""

import numpy as np

from apportion.instances import PrizeCollecting, StochasticPrizeCollecting
from apportion_models.routing.compile import (
    TOLERANCE,
    is_whole,
    per_load_of,
    tour_constraints,
    with_end,
)
from apportion_models.routing.constraints import QUOTA, Constraints
from apportion_models.routing.distances import measure_places, ways_home
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric

_MOST_PENALTY = 1e3  # Times the longest route. Anything more would only cost precision.


def quota_constraints(
    instance: PrizeCollecting, layout: Layout, collected: float | None = None
) -> tuple[Metric, Constraints]:
    n, penalties = len(layout.stops), instance.penalties[layout.stops]
    penalties[0] = 0.0
    metric, reach = measure_places(instance.places, layout, other_costs=penalties.sum())
    penalties = np.minimum(penalties, _MOST_PENALTY * reach)
    loads = with_end(instance.prizes, layout)
    if collected is not None:
        loads[0] = collected
    quota, skipping_cost = instance.min_prize, float(penalties.sum())
    return metric, tour_constraints(n)._replace(
        kind=QUOTA,
        visit_all=False,
        max_length=reach,
        infeasible_cost=4 * (reach + skipping_cost),
        return_lengths=ways_home(metric, n),
        rewards=penalties,
        skipping_cost=skipping_cost,
        loads=loads,
        per_load=per_load_of(loads),
        quota=quota if is_whole(quota, loads) else quota * (1 - TOLERANCE),
    )


def plan_constraints(
    instance: StochasticPrizeCollecting, layout: Layout
) -> tuple[Metric, Constraints]:
    metric, constraints = quota_constraints(instance, layout, instance.collected_prize)
    return metric, constraints._replace(variances=instance.prize_deviations[layout.stops] ** 2)
