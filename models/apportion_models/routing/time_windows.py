"""How a vehicle's clock moves through time windows. Rollouts and proofs go by these steps.

`times` is real [n, 3]: each stop's window, which bounds the start of service, and its service time.
"""

import numpy as np

from apportion_models.arrays import Integers, Reals, RealTable
from apportion_models.jit import Array, Real, brief, portable, whole

OPENS, CLOSES, SERVICE = range(3)


@portable
def service_start(times: Array, stop: Real, arrival: Real) -> Real:
    return max(arrival, times[stop, OPENS])


@portable
def departure(times: Array, stop: Real, start: Real) -> Real:
    return start + times[stop, SERVICE]


@portable
def first_departure(times: Array) -> Real:
    """From the depot."""
    return departure(times, whole(0), times[0, OPENS])


@brief
def lone_trips(
    times: RealTable, stops: Integers, outward: Reals, homeward: Reals
) -> tuple[Reals, Reals]:
    """When a vehicle that serves only that stop reaches each of `stops`, and when it is back."""
    arrivals, returns = np.empty(len(stops)), np.empty(len(stops))
    for index, stop in enumerate(stops):
        arrivals[index] = first_departure(times) + outward[index]
        start = service_start(times, stop, arrivals[index])
        returns[index] = departure(times, stop, start) + homeward[index]
    return arrivals, returns
