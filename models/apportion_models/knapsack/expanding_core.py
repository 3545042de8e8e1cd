"""The best choice of items, by dynamic programming outward from the first item that does not fit
(Pisinger, 1997). Items are in order of value per weight, and the greedy choice is the start."""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Offsets, OffsetTable, Reals
from apportion_models.jit import kernel

ITEM, PARENT = range(2)


class Core(NamedTuple):
    """The choices that no other beats in both weight and value, lightest first."""

    weights: Reals
    values: Reals
    changes: Offsets  # each choice's last entry in `history`, or -1
    history: OffsetTable  # [capacity, 2]: an item that was added or dropped, and the entry before
    entries: int
    low: int  # Items below this are still in every choice,
    high: int  # and from this on they are in none.
    best: float  # The most value within the capacity so far,
    best_change: int  # and that choice's last entry.


@kernel
def widen(
    weights: Reals,
    values: Reals,
    capacity: float,
    core: Core,
    slack: float,
    grain: float,
    work: int,
) -> Core:
    """Decide items in turn, for about `work` choices. A choice is dropped if it cannot beat the
    best by `slack`, or is within `grain` of a lighter one's value."""
    own_weights, own_values, changes, history, entries, low, high, best, best_change = core
    n = len(weights)
    while work > 0 and len(own_weights) and (low > 0 or high < n):
        adds = high < n and (low == 0 or (low + high) % 2 == 0)
        item, sign = (high, 1.0) if adds else (low - 1, -1.0)
        low, high, count = low - (not adds), high + adds, len(own_weights)
        if entries + count > len(history):
            history = np.concatenate((history, np.empty((entries + count, 2), np.int32)))
        gain_rate = values[high] / weights[high] if high < n else 0.0
        loss_rate = values[low - 1] / weights[low - 1] if low else np.inf
        new_weights, new_values = np.empty(2 * count), np.empty(2 * count)
        new_changes, kept, changed, size, floor = np.empty(2 * count, np.int32), 0, 0, 0, -np.inf
        for _ in range(2 * count):
            weight = own_weights[changed] + sign * weights[item] if changed < count else np.inf
            is_change = kept == count or weight < own_weights[kept]
            index = changed if is_change else kept
            weight, value = weight if is_change else own_weights[kept], own_values[index]
            value, change = value + is_change * sign * values[item], changes[index]
            kept, changed = kept + (not is_change), changed + is_change
            if value <= floor:
                continue
            room, floor = capacity - weight, value + grain
            is_best = room >= 0 and value > best
            best = value if is_best else best
            promising = value + room * (gain_rate if room >= 0 else loss_rate) > best + slack
            if is_change and (is_best or promising):
                history[entries, ITEM], history[entries, PARENT] = item, change
                change, entries = entries, entries + 1
            best_change = change if is_best else best_change
            if promising:
                new_weights[size], new_values[size], new_changes[size] = weight, value, change
                size += 1
        own_weights, own_values, changes = new_weights[:size], new_values[:size], new_changes[:size]
        work -= count
    return Core(own_weights, own_values, changes, history, entries, low, high, best, best_change)
