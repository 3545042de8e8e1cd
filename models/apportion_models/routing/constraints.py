"""What a route must do, for every problem: all that the rollout loop knows of constraints."""

import math
from typing import Any, NamedTuple

import numpy as np

from apportion_models.arrays import Flags, Indices, Reals, RealTable, Singles
from apportion_models.declared import jittable
from apportion_models.jit import Real, portable
from apportion_models.routing.time_windows import CLOSES, departure, first_departure, service_start

TOUR, SELECTION, QUOTA, FLEET = range(4)
SURE = np.float32(3.05)
"""A plan's expected prize is this many standard deviations above the quota; the verifier asks 3."""
_ZERO = np.float32(0)


class Constraints(NamedTuple):
    """Of one of four kinds. They share one type, so that one kernel serves a mixed batch on a GPU.

    TOUR: visit every stop. The cost is the length.

    SELECTION (orienteering, knapsack): stay within `max_length`. The cost is minus the rewards.

    QUOTA (prize-collecting): gather a load of `quota`. The cost is the length, plus
    `skipping_cost`, less the rewards. With `variances` the loads are uncertain, and the cost is a
    plan's expected cost.

    FLEET: visit every stop with at most `vehicles` routes, each within `capacity`, `max_length` and
    the time windows. The cost is the length. A solution passes stop 0 between its routes.

    Limits include their tolerance. Stop 0 also holds the prize and the closing time of the end.
    """

    kind: int
    visit_all: bool
    max_length: Real  # of a route; infinity for none
    infeasible_cost: Real  # a cost this high means that a constraint is broken
    return_lengths: Reals  # [n], to keep back at each stop for the end; zeros for a tour
    end_stop: int  # the stop nearest to the end: 0 for a closed route, and -1 for an open one
    rewards: Reals  # [n], what a visit takes off the cost: a prize, or a penalty saved
    relative_prizes: Singles  # [n], a selection's prizes over their mean; otherwise ones
    skipping_cost: Real  # of leaving out every stop
    loads: Reals  # [n]: demands, or prizes toward the quota
    per_load: Real  # one over the mean load
    capacity: Real  # of a fleet's vehicle
    quota: Real  # the least load of a single route
    variances: Reals  # [n], or empty
    vehicles: int
    spare_capacity: Real  # that of the whole fleet, less all the loads
    times: RealTable  # [n, 3], as in `time_windows`; empty if no window closes
    required: Flags  # [n]; never stop 0
    required_count: int
    required_tour: Indices  # a short route through the required stops; or empty
    required_lengths: Reals  # from each stop of that route to the end
    seed_order: Indices  # a fleet's stops in the order in which vehicles start with them


_QUOTA_FIELD, _VEHICLES_FIELD = map(Constraints._fields.index, ("quota", "vehicles"))


class VehicleState(NamedTuple):
    """What one vehicle has done so far."""

    length: Real
    load: Real
    variance: Real
    time: Real  # When it leaves its latest stop.
    required_left: Real
    spare_capacity: Real  # That the fleet can still leave unused.


@portable
def leave_depot(constraints: Constraints, spare: Real) -> VehicleState:
    zero = _ZERO * constraints.skipping_cost
    time = first_departure(constraints.times) if len(constraints.times) else zero
    return VehicleState(zero, constraints.loads[0], zero, time, constraints.required_count, spare)


@portable
def drive(constraints: Constraints, state: VehicleState, stop: Real, leg: Real) -> VehicleState:
    """Go on to `stop`. Stop 0 begins the next vehicle's route."""
    length, load, variance, time, required_left, spare = state
    if constraints.kind != TOUR:
        if stop == 0:
            return leave_depot(constraints, spare - (constraints.capacity - load))
        load, required_left = (
            load + constraints.loads[stop],
            required_left - constraints.required[stop],
        )
        if len(constraints.variances):
            variance += constraints.variances[stop]
        if len(constraints.times):
            time = departure(
                constraints.times, stop, service_start(constraints.times, stop, time + leg)
            )
    return VehicleState(length + leg, load, variance, time, required_left, spare)


@portable
def can_visit(
    constraints: Constraints, state: VehicleState, stop: Real, leg: Real, onward: Real
) -> Real:
    """Whether the vehicle may go on to `stop`, from which it must drive at least `onward`."""
    fits = state.length + leg + onward <= constraints.max_length
    if constraints.kind == FLEET:
        fits &= state.load + constraints.loads[stop] <= constraints.capacity
        if len(constraints.times):
            start = service_start(constraints.times, stop, state.time + leg)
            back = departure(constraints.times, stop, start) + onward if stop else start
            fits &= (start <= constraints.times[stop, CLOSES]) & (
                back <= constraints.times[0, CLOSES]
            )
    return fits


@portable
def meets_quota(constraints: Constraints, state: VehicleState) -> Real:
    """Whether a route under a quota may end."""
    return (state.required_left == 0) & (
        state.load - SURE * math.sqrt(state.variance) >= constraints.quota
    )


@jittable
def with_quota(constraints: Constraints, quota: float, variances: Reals) -> Constraints:
    """Kernels have no `_replace`."""
    fields: Any = constraints
    fields = fields[:_QUOTA_FIELD] + (quota, variances) + fields[_VEHICLES_FIELD:]  # noqa: RUF005
    return Constraints(*fields)
