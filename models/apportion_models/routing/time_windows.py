"""How a vehicle's clock moves through time windows. Every kernel goes by these steps.

`times` is real [n, 3]: each stop's window, which bounds the start of service, and its service time.
A search lets a vehicle be late by Vidal et al.'s time warp (2013): it is taken back to the end of
the window, so that one delay counts once, and an insertion can be judged from its two sides.
"""

import numpy as np

from apportion_models.arrays import Integers, Reals, RealTable
from apportion_models.jit import Array, Real, brief, portable, whole

OPENS, CLOSES, SERVICE = range(3)
_ZERO = np.float32(0)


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


@portable
def visit(times: Array, stop: Real, arrival: Real) -> tuple[Real, Real]:
    """When the vehicle leaves again, and its time warp here."""
    start, closes = service_start(times, stop, arrival), times[stop, CLOSES]
    return departure(times, stop, min(start, closes)), max(start - closes, _ZERO)


@portable
def visit_backward(times: Array, stop: Real, leg: Real, next_latest: Real) -> tuple[Real, Real]:
    """The latest start here that adds no time warp further on, and the warp that even the earliest
    adds. The next stop is `leg` away, and should be reached by `next_latest`."""
    latest, opens = next_latest - (leg + times[stop, SERVICE]), times[stop, OPENS]
    return max(min(latest, times[stop, CLOSES]), opens), max(opens - latest, _ZERO)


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
