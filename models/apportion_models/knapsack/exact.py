"""The best choice of a knapsack's items, or one within 0.01% of it where that is much sooner."""

import time
from typing import NamedTuple

import numpy as np
from scipy import optimize

from apportion_models.control import UNATTENDED, Control
from apportion_models.jit import Array
from apportion_models.knapsack.expanding_core import Core, widen
from apportion_models.knapsack.items import SortedItems
from apportion_models.routing.compile import is_whole

_SLICE, _FOR_OPTIMUM = 20_000, 200_000  # Choices. After that, being close is enough:
_SLACK, _GRAIN = 8e-5, 2e-5  # of the value, and together the promised 0.01%.
_MOST_HISTORY = 10_000_000  # Entries of 8 bytes.


class Choice(NamedTuple):
    chosen: Array  # bool, for each of the sorted items's items
    bound: float  # No choice is worth more.
    is_finished: bool  # Whether it is proven to be within 0.01% of the optimum.
    was_stopped: bool  # Whether the clock or the control ended the work.


def best_choice(sorted_items: SortedItems, stop_at: float, control: Control = UNATTENDED) -> Choice:
    _, weights, values, capacity = sorted_items
    chosen: Array = weights.cumsum() <= capacity
    count, weight, value = int(chosen.sum()), weights[chosen].sum(), float(values[chosen].sum())
    history = np.empty((1024, 2), np.int32)
    start = np.array([weight]), np.array([value]), np.array([-1], np.int32)
    core, whole = Core(*start, history, 0, count, count, value, -1), is_whole(values)
    slack, grain, counted = max(0.99 * whole, 1e-12 * value), 0.0, np.inf
    is_finished = not len(weights)
    was_stopped = False
    while not (is_finished or was_stopped or core.entries > _MOST_HISTORY):
        if core.entries > _FOR_OPTIMUM and not grain:
            slack, grain = max(slack, _SLACK * core.best), _GRAIN * core.best / len(weights)
            counted = _counted_bound(sorted_items, core.best)
        core = _paired(sorted_items, widen(weights, values, capacity, core, slack, grain, _SLICE))
        is_decided = not (len(core.weights) and (core.low or core.high < len(weights)))
        is_finished = is_decided or core.best >= counted * (1 - _SLACK - _GRAIN)
        control.pause()
        was_stopped = not is_finished and (control.is_stopped or time.monotonic() > stop_at)
    entry = core.best_change
    while entry >= 0:
        item, entry = core.history[entry]
        chosen[item] ^= True
    # Choices were dropped that could gain `slack`, and `grain` more for each item decided.
    dropped = (core.high - core.low) * (np.floor(grain) if whole else grain)
    bound = min(max(core.best + slack, _fractional_bound(sorted_items, core)) + dropped, counted)
    bound = max(core.best, np.floor(bound * (1 + 1e-15)) if whole else bound)
    return Choice(chosen, float(bound), is_finished, was_stopped)


def _fractional_bound(sorted_items: SortedItems, core: Core) -> float:
    """What the core's choices could reach with fractions of the items that are not yet decided."""
    _, weights, values, capacity = sorted_items
    room = capacity - core.weights
    totals = core.values.copy()
    if core.high < len(weights):
        totals += np.maximum(room, 0) * (values[core.high] / weights[core.high])
    over = room < 0
    if core.low and weights[core.low - 1]:
        totals[over] += room[over] * (values[core.low - 1] / weights[core.low - 1])
    else:
        totals[over] = 0
    return float(totals.max(initial=0))


def _paired(sorted_items: SortedItems, core: Core) -> Core:
    """Try each item outside the core with the choice that suits it. That finds a near-exact fill
    long before the core has grown to the item."""
    items = np.r_[: core.low, core.high : len(sorted_items.weights)]
    if not (len(items) and len(core.weights)):
        return core
    signs = np.where(items < core.low, -1, 1)
    rows = (
        np.searchsorted(
            core.weights, sorted_items.capacity - signs * sorted_items.weights[items], "right"
        )
        - 1
    )
    totals = np.where(rows >= 0, core.values[rows] + signs * sorted_items.values[items], 0)
    if totals[best := totals.argmax()] <= core.best:
        return core
    entry = np.array([[items[best], core.changes[rows[best]]]], np.int32)
    history = np.concatenate([core.history[: core.entries], entry])
    return core._replace(
        history=history, entries=len(history), best=float(totals[best]), best_change=core.entries
    )


def _counted_bound(sorted_items: SortedItems, best: float) -> float:
    """An upper bound that prices the number of items, of which only so many fit and so few beat
    `best` (Martello and Toth, 1997). It is tight where values follow the weights."""
    _, weights, values, capacity = sorted_items
    most = (np.sort(weights).cumsum() <= capacity).sum()
    fewest = (np.sort(values)[::-1].cumsum() <= best).sum() + 1

    def bound(price: float) -> float:
        gains = np.maximum(values - price, 0)
        order = np.argsort(-gains / np.maximum(weights, 1e-150))
        sums = [np.append(0, each[order].cumsum()) for each in (weights, gains)]
        filled = np.interp(capacity, sums[0], sums[1])
        return float(filled + price * (most if price > 0 else fewest))

    top = values.max()
    return min(
        float(optimize.minimize_scalar(bound, bounds=span, options={"xatol": 1e-7 * top}).fun)
        for span in ((-top, 0), (0, top))
    )
