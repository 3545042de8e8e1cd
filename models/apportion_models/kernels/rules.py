"""What a route must do, for every problem: all that the rollout loop knows of constraints."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array, Real, portable

TOUR, SELECTION, QUOTA, FLEET = range(4)
OPENS, CLOSES, SERVICE = range(3)
SURE = np.float32(3.05)
"""A plan's expected prize is this many standard deviations above the quota; the verifier asks 3."""
_ZERO = np.float32(0)


class Rules(NamedTuple):
    """TOUR: visit every stop. The cost is the length.

    SELECTION (orienteering, knapsack): stay within `limit`. The cost is minus the prize.

    QUOTA (prize-collecting): gather a load of `bound`. The cost is the length, plus `forfeit`, less
    the prizes. With `variances` the loads are uncertain, and the cost is a plan's expected cost.

    FLEET: visit every stop with at most `vehicles` routes, each within a load of `bound`, `limit`
    and the time windows. The cost is the length. A solution passes stop 0 between its routes.

    Limits include their tolerance. Stop 0 also holds the prize and the closing time of the end.
    """

    kind: int
    visit_all: bool
    limit: Real  # on a route's length; infinity for none
    ceiling: Real  # a cost this high means that a constraint is broken
    home: Array  # real [n], the length to keep back at each stop for the end; zeros for a tour
    goal: int  # the stop nearest to the end: 0 for a closed route, and -1 for an open one
    prizes: Array  # real [n]; under a quota, the penalties that a visit saves
    worth: Array  # float32 [n], a selection's prizes over their mean; otherwise ones
    forfeit: Real  # the sum of the penalties
    loads: Array  # real [n]: demands, or prizes toward the quota
    per_load: Real  # one over the mean load
    bound: Real  # the capacity, or the quota
    variances: Array  # real [n], or empty
    vehicles: int
    spare: Real  # the capacity of the whole fleet, less all the loads
    times: Array  # real [n, 3], or empty
    required: Array  # bool [n]; never stop 0
    owed: int  # the number of required stops
    agenda: Array  # uint32: a route through the required stops; for a fleet, all stops by nearness
    beyond: Array  # real, the length from each required stop on the agenda to the end


class Haul(NamedTuple):
    """What one vehicle has done so far."""

    length: Real
    load: Real
    variance: Real
    time: Real  # When service began at its latest stop.
    owed: Real  # Required stops that it has yet to visit.
    spare: Real  # Capacity that the fleet can still leave unused.


@portable
def set_out(rules: Rules, spare: Real) -> Haul:
    zero = _ZERO * rules.forfeit
    time = rules.times[0, OPENS] if len(rules.times) else zero
    return Haul(zero, rules.loads[0], zero, time, rules.owed, spare)


@portable
def service_start(rules: Rules, haul: Haul, here: Real, stop: Real, leg: Real) -> Real:
    return max(haul.time + rules.times[here, SERVICE] + leg, rules.times[stop, OPENS])


@portable
def carry(rules: Rules, haul: Haul, here: Real, stop: Real, leg: Real) -> Haul:
    """Go from `here` to `stop`. Stop 0 begins the next vehicle's route."""
    length, load, variance, time, owed, spare = haul
    if rules.kind != TOUR:
        if stop == 0:
            return set_out(rules, spare - (rules.bound - load))
        load, owed = load + rules.loads[stop], owed - rules.required[stop]
        if len(rules.variances):
            variance += rules.variances[stop]
        if len(rules.times):
            time = service_start(rules, haul, here, stop, leg)
    return Haul(length + leg, load, variance, time, owed, spare)


@portable
def allows(rules: Rules, haul: Haul, here: Real, stop: Real, leg: Real, onward: Real) -> Real:
    """Whether the vehicle may go on to `stop`, from which it must drive at least `onward`."""
    fits = haul.length + leg + onward <= rules.limit
    if rules.kind == FLEET:
        fits &= haul.load + rules.loads[stop] <= rules.bound
        if len(rules.times):
            start = service_start(rules, haul, here, stop, leg)
            back = start + rules.times[stop, SERVICE] + onward if stop else start
            fits &= (start <= rules.times[stop, CLOSES]) & (back <= rules.times[0, CLOSES])
    return fits


@portable
def has_enough(rules: Rules, haul: Haul) -> Real:
    """Whether a route under a quota may end."""
    return (haul.owed == 0) & (haul.load - SURE * math.sqrt(haul.variance) >= rules.bound)
