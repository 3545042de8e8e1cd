"""Works out when a vehicle leaves, and when it is where. It shares no code with the kernels.

For the departures in some span, each visit ends at `max(departure + busy, earliest)`. A visit with
several windows cuts a span into one for each. The departure is the first that gives the shortest
duration.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from apportion.dispatch import Span


class Call(NamedTuple):
    """A visit, a reload, a break or the end."""

    travel: float
    """From the call before."""
    windows: Sequence[tuple[float, float, float]]
    """Each one's start, its end, and its end with the tolerance."""
    service: float


class Timing(NamedTuple):
    duration: float
    departure: float


def best_departure(calls: Sequence[Call], earliest: float) -> Timing | None:
    """None if the vehicle is late, whenever it leaves."""
    spans = [(earliest, math.inf, 0.0, earliest)]  # First and last departure, busy, and earliest.
    for travel, windows, service in calls:
        onward = []
        for first, last, busy, ready in spans:
            busy, ready = busy + travel, ready + travel
            for opens, closes, tolerated in windows:
                arrival = max(first + busy, ready)
                if arrival <= tolerated:
                    latest = min(last, max(closes - busy, first))
                    onward.append((first, latest, busy + service, max(ready, opens) + service))
                    if latest >= last:
                        break
                    first = latest
        spans = onward
    timings = []
    for first, last, busy, ready in spans:
        departure = min(max(ready - busy, first), last)
        timings.append(Timing(max(busy, ready - departure), departure))
    return min(
        timings, key=lambda each: (float(f"{each.duration:.10g}"), each.departure), default=None
    )


def simulate(calls: Sequence[Call], departure: float) -> list[Span]:
    """Each call's arrival and start."""
    times, now = [], departure
    for travel, windows, service in calls:
        arrival = now + travel
        opens = next((opens for opens, _, last in windows if arrival <= last), windows[-1][0])
        times.append((arrival, start := max(arrival, opens)))
        now = start + service
    return times
