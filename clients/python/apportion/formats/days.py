"""Puts windows that are times of day on one timeline, for a round that may pass midnight."""

import numpy as np

from apportion.places import Floats

DAY, HALF_DAY = 24 * 60, 12 * 60  # Minutes.
_DAWN = 6 * 60  # A window that starts before this may be the end of a night round.


class AmbiguousDayError(Exception):
    """It is not clear on which day a stop's window is."""

    def __init__(self, stop: int, cause: str) -> None:
        super().__init__(cause)
        self.stop = stop


def on_one_timeline(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """In minutes from the midnight before the depot, stop 0, opens. Infinities mark no limit.

    A window that ends before it starts passes midnight, and the depot's says which day each of the
    others is on. Hours past 24, as in 25:30, have already said so.
    """
    if max(starts.max(), ends.max(where=ends < np.inf, initial=0)) > DAY:
        return starts, ends
    ends = np.where(ends < starts, ends + DAY, ends)
    if np.isfinite(starts[0]) and np.isfinite(ends[0]):
        return _within_depot_hours(starts, ends)
    _require_one_day(starts, ends)
    return starts, ends


def _within_depot_hours(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    opens, closes, shifts = starts[0], ends[0], np.array([[0], [DAY], [-DAY]])
    is_all_day = (starts <= 0) & (ends >= DAY - 1) & (closes > DAY)
    starts, ends = np.where(is_all_day, -np.inf, starts), np.where(is_all_day, np.inf, ends)
    first, last = _limits(starts, ends)
    overlaps = (first + shifts < closes) & (last + shifts > opens)
    overlaps[:, 0] = False
    if (twice := overlaps.sum(axis=0) > 1).any():
        cause = "is open twice while the depot is; write the one span to use"
        raise AmbiguousDayError(int(twice.argmax()), cause)
    shift = shifts[overlaps.argmax(axis=0), 0]  # None for a window that no day brings in reach.
    shift[(last == opens) | ((first == last) & (first == closes))] = 0
    shift[(first == last) & (first + DAY == closes) & (first != opens)] = DAY
    return starts + shift, ends + shift


def _limits(starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """A window with one limit stands for that moment, and one with none is NaN."""
    starts, ends = (np.where(np.isfinite(each), each, np.nan) for each in (starts, ends))
    return np.fmin(starts, ends), np.fmax(starts, ends)


def _require_one_day(starts: Floats, ends: Floats) -> None:
    """With no hours for the depot, the round must plainly be the one that starts on this day."""
    first, last = _limits(starts, ends)
    order = np.argsort(first)[: np.isfinite(first).sum()]
    reached = np.maximum.accumulate(last[order])
    pause = (first[order][1:] - reached[:-1]).max(initial=0)
    over_midnight = first[order[0]] + DAY - reached[-1]
    is_early = first[order[0]] < _DAWN and pause > 0 and starts[0] != first[order[0]]
    if is_early and pause > over_midnight:
        cause = "may be before or after the others; give the depot a window, such as 22:00-06:00"
        raise AmbiguousDayError(int(order[0]), cause)
