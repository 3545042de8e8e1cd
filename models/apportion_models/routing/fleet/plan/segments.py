"""Duration segments (Vidal, Crainic, Gendreau and Prins, 2013). Four numbers sum up a stretch of a
route, and two stretches join in constant time. A vehicle that is late is charged that time warp,
and then goes on as if it were punctual."""

from typing import Annotated, Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from apportion_models.arrays import record_type
from apportion_models.declared import inlined

_TIE = 1e-7  # Weighs what only decides between segments that are otherwise equal.


class Segment(NamedTuple):
    duration: float
    """The least, with waiting."""
    warp: float
    earliest: float
    latest: float
    """The starts between these two have that duration and that warp."""


SEGMENT = record_type(**dict.fromkeys(Segment._fields, np.float64))
Segments = Annotated[NDArray[Any], numba.from_dtype(SEGMENT)[::1]]
_Stored = Annotated[Any, numba.from_dtype(SEGMENT)]


@inlined
def join(first: Segment, travel: float, second: Segment) -> Segment:
    shift = first.duration - first.warp + travel
    wait = max(second.earliest - shift - first.latest, 0.0)
    warp = max(first.earliest + shift - second.latest, 0.0)
    return Segment(
        first.duration + second.duration + travel + wait,
        first.warp + second.warp + warp,
        max(first.earliest, second.earliest - shift) - wait,
        min(first.latest, second.latest - shift) + warp,
    )


@inlined
def finish(segment: Segment) -> float:
    """Its earliest end."""
    return segment.earliest + segment.duration - segment.warp


@inlined
def ends_sooner(a: Segment, b: Segment) -> Segment:
    """The better of two beginnings of a route."""
    if a.warp != b.warp:
        return a if a.warp < b.warp else b
    return a if finish(a) - finish(b) + _TIE * (a.duration - b.duration) <= 0 else b


@inlined
def starts_later(a: Segment, b: Segment) -> Segment:
    """The better of two endings."""
    if a.warp != b.warp:
        return a if a.warp < b.warp else b
    lead = 0.0 if a.latest == b.latest else a.latest - b.latest
    return a if lead + _TIE * (b.duration - a.duration) >= 0 else b


@inlined
def read(stored: _Stored) -> Segment:
    return Segment(stored.duration, stored.warp, stored.earliest, stored.latest)


@inlined
def write(stored: _Stored, segment: Segment) -> None:
    stored.duration, stored.warp, stored.earliest, stored.latest = segment
