"""A schedule as the tabu search holds it: an order on each machine, with heads and tails."""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Integers
from apportion_models.declared import inlined, step
from apportion_models.jit import kernel, unsigned, whole
from apportion_models.job_shop.shop import Shop


class Schedule(NamedTuple):
    """Arrays by operation have an entry for none, as in `Shop`."""

    machine_previous: Indices
    machine_next: Indices
    order: Indices  # [n], of all operations; each comes after those that it waits for
    places: Indices  # in `order`
    ends: Integers  # the longest path up to each operation, with its own duration
    tails: Integers  # the same from it on
    marks: Integers  # the last move that had to carry it along in `order`
    carried: Indices  # [n], room for those


@kernel
def new_schedule(shop: Shop, order: Indices) -> Schedule:
    n = len(order)
    previous, following = np.full(n + 1, n, np.uint32), np.full(n + 1, n, np.uint32)
    places, lasts = np.zeros(n + 1, np.uint32), np.full(len(shop.loads), n, np.uint32)
    for place in range(n):
        each = order[place]
        places[each], previous[each] = place, lasts[shop.machines[each]]
        following[previous[each]] = lasts[shop.machines[each]] = each
    ends, tails, marks = (
        np.zeros(n + 1, np.int64),
        np.zeros(n + 1, np.int64),
        np.zeros(n + 1, np.int64),
    )
    schedule = Schedule(previous, following, order.copy(), places, ends, tails, marks, order.copy())
    update_paths(shop, schedule, 0, n - 1)
    return schedule


@inlined
def update_paths(shop: Shop, schedule: Schedule, first: int, last: int) -> None:
    """After a change between these places of the order, which no other path passes."""
    order, ends, tails = schedule.order, schedule.ends, schedule.tails
    for place in range(unsigned(first), unsigned(len(order))):
        each = order[unsigned(place)]
        ready = max(ends[shop.job_previous[each]], ends[schedule.machine_previous[each]])
        ends[each] = ready + shop.ticks[each]
    for place in range(last, -1, -1):
        each = order[unsigned(place)]
        rest = max(tails[shop.job_next[each]], tails[schedule.machine_next[each]])
        tails[each] = rest + shop.ticks[each]


@step
def move(shop: Shop, schedule: Schedule, moved: int, past: int, mark: int) -> None:
    """Put an operation just beyond another on their machine, in either direction. The caller knows
    that this makes no cycle. `mark` differs from move to move."""
    start, stop = whole(schedule.places[moved]), whole(schedule.places[past])
    before, after, in_job = schedule.machine_previous, schedule.machine_next, shop.job_previous
    direction = 1 if start < stop else -1
    if direction < 0:  # The same, seen from the end.
        before, after, in_job = after, before, shop.job_next
    after[before[moved]], before[after[moved]] = after[moved], before[moved]
    before[moved], after[moved] = past, after[past]
    before[after[past]] = after[past] = moved
    # In the order, it goes beyond the others, along with all that wait for it.
    order, marks, carried = schedule.order, schedule.marks, schedule.carried
    marks[moved], carried[0], count, free = mark, moved, 1, start
    for place in range(start + direction, stop + direction, direction):
        each = order[unsigned(place)]
        waits = (marks[in_job[each]] == mark) | (marks[before[each]] == mark)
        marks[each] = mark * waits
        order[unsigned(free)] = carried[unsigned(count)] = each
        schedule.places[each] = free
        count, free = count + waits, free + direction * (1 - waits)
    for each in carried[:count]:
        order[unsigned(free)], schedule.places[each] = each, free
        free += direction
    update_paths(shop, schedule, min(start, stop), max(start, stop))


@step
def sort_by_start(shop: Shop, schedule: Schedule) -> None:
    """By insertion, since the order is nearly so. Then a move spans less of it, and neighbours in
    it seldom wait for each other, so the processor works on several at once."""
    order, ends = schedule.order, schedule.ends
    for place in range(1, len(order)):
        each, free = order[place], place
        start = ends[each] - shop.ticks[each]
        while free and ends[order[free - 1]] - shop.ticks[order[free - 1]] > start:
            order[free], free = order[free - 1], free - 1
        order[free] = each
    for place in range(len(order)):
        schedule.places[order[place]] = place
