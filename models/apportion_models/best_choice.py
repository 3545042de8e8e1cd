"""The best choice of a knapsack's items, or one within 0.01% of it where that is much sooner."""

import time

import numpy as np
from scipy import optimize

from apportion_models.items import Shelf
from apportion_models.kernels.jit import Array
from apportion_models.kernels.knapsack import Core, widen
from apportion_models.rulebook import is_whole

_SLICE, _FOR_OPTIMUM = 20_000, 200_000  # Choices. After that, being close is enough:
_SLACK, _GRAIN = 8e-5, 2e-5  # of the value, and together the promised 0.01%.
_MOST_HISTORY = 10_000_000  # Entries of 8 bytes.


def best_choice(shelf: Shelf, stop_at: float) -> Array:
    _, weights, values, capacity = shelf
    chosen: Array = weights.cumsum() <= capacity
    count, weight, value = int(chosen.sum()), weights[chosen].sum(), float(values[chosen].sum())
    history = np.empty((1024, 2), np.int32)
    start = np.array([weight]), np.array([value]), np.array([-1], np.int32)
    core = Core(*start, history, 0, count, count, value, -1)
    slack, grain, enough = max(0.99 * is_whole(values), 1e-12 * value), 0.0, np.inf
    while len(core.weights) and (core.low or core.high < len(weights)) and core.best < enough:
        core = _paired(shelf, widen(weights, values, capacity, core, slack, grain, _SLICE))
        if time.monotonic() > stop_at or core.entries > _MOST_HISTORY:
            break
        if core.entries > _FOR_OPTIMUM and not grain:
            slack, grain = max(slack, _SLACK * core.best), _GRAIN * core.best / len(weights)
            enough = _counted_bound(shelf, core.best) * (1 - _SLACK - _GRAIN)
    entry = core.best_change
    while entry >= 0:
        item, entry = core.history[entry]
        chosen[item] ^= True
    return chosen


def _paired(shelf: Shelf, core: Core) -> Core:
    """Try each item outside the core with the choice that suits it. That finds a near-exact fill
    long before the core has grown to the item."""
    items = np.r_[: core.low, core.high : len(shelf.weights)]
    if not (len(items) and len(core.weights)):
        return core
    signs = np.where(items < core.low, -1, 1)
    rows = np.searchsorted(core.weights, shelf.capacity - signs * shelf.weights[items], "right") - 1
    totals = np.where(rows >= 0, core.values[rows] + signs * shelf.values[items], 0)
    if totals[best := totals.argmax()] <= core.best:
        return core
    entry = np.array([[items[best], core.changes[rows[best]]]], np.int32)
    history = np.concatenate([core.history[: core.entries], entry])
    return core._replace(
        history=history, entries=len(history), best=float(totals[best]), best_change=core.entries
    )


def _counted_bound(shelf: Shelf, best: float) -> float:
    """An upper bound that prices the number of items, of which only so many fit and so few beat
    `best` (Martello and Toth, 1997). It is tight where values follow the weights."""
    _, weights, values, capacity = shelf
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
