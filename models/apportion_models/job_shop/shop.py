"""All that the kernels know of a job shop.

Operations are numbered job by job, without those that take no time. With n of them, number n stands
for none, and has an entry in each array. Times are whole ticks, so that comparing them is exact.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Integers, Reals
from apportion_models.jit import Array, kernel
from apportion_models.job_shop.operations import Operations

_BITS = 52  # Of all the durations together, so that a float64 holds any time.


class Shop(NamedTuple):
    machines: Indices  # numbered without gaps; the number of machines for none
    ticks: Integers  # each at least one; zero for none
    job_previous: Indices
    job_next: Indices
    work_left: Integers  # of its job, with its own
    firsts: Indices  # [jobs], the longest job's first
    loads: Integers  # [machines + 1]
    bound: int  # on the makespan


def compile_shop(operations: Operations) -> tuple[Shop, float]:
    """Also the time of a tick. It is a power of two, so whole durations are kept exactly."""
    is_busy = operations.durations > 0
    jobs, machines, durations = (
        operations.jobs[is_busy],
        operations.machines[is_busy],
        operations.durations[is_busy],
    )
    n, exponent = len(jobs), max(math.frexp(durations.sum())[1] - _BITS, -1074)
    ticks = np.append(np.maximum(np.ldexp(durations, -exponent).round(), 1), 0).astype(np.int64)
    used, machines = np.unique(machines, return_inverse=True)
    machines, numbers = np.append(machines, len(used)), np.arange(n + 1)
    is_first = np.diff(jobs, prepend=-1, append=-1) != 0
    previous = np.where(is_first, n, numbers - 1)
    following = np.where(np.append(is_first[1:], True), n, numbers + 1)
    starts, before = np.flatnonzero(is_first), ticks.cumsum() - ticks
    firsts, lengths = starts[:-1], np.diff(starts)
    heads = before[:n] - before[firsts].repeat(lengths)
    work_left = np.append(before[starts[1:]].repeat(lengths) - before[:n], 0)
    by_machine = np.lexsort((heads, machines[:n]))
    shop = Shop(
        machines.astype(np.uint32),
        ticks,
        previous.astype(np.uint32),
        following.astype(np.uint32),
        work_left,
        firsts[np.argsort(-work_left[firsts], kind="stable")].astype(np.uint32),
        np.bincount(machines, ticks).astype(np.int64),
        0,
    )
    return shop._replace(bound=one_machine_bound(shop, heads, by_machine)), math.ldexp(1, exponent)


@kernel
def one_machine_bound(shop: Shop, heads: Integers, order: Integers) -> int:
    """The longest that any machine would need if it were the only busy one and could interrupt an
    operation (Jackson's preemptive schedule). `order` is by machine, and then by head."""
    bound, now, left = 0, 0, shop.ticks.copy()
    waiting = [(now, now) for _ in range(0)]
    for place in range(len(order)):
        new = order[place]
        now = max(now, heads[new])
        heapq.heappush(waiting, (shop.ticks[new] - shop.work_left[new], new))
        is_last = place + 1 == len(order) or shop.machines[order[place + 1]] != shop.machines[new]
        until = 2**62 if is_last else heads[order[place + 1]]
        while waiting and now < until:
            minus_tail, urgent = waiting[0]
            worked = min(left[urgent], until - now)
            now, left[urgent] = now + worked, left[urgent] - worked
            if not left[urgent]:
                bound = max(bound, now - minus_tail)
                heapq.heappop(waiting)
        now = 0 if is_last else now
    return bound


@kernel
def timetable(shop: Shop, durations: Reals, order: Indices) -> Reals:
    starts, ends, free = np.zeros(len(order)), np.zeros(len(order) + 1), np.zeros(len(shop.loads))
    for each in order:
        starts[each] = max(ends[shop.job_previous[each]], free[shop.machines[each]])
        ends[each] = free[shop.machines[each]] = starts[each] + durations[each]
    return starts


def starts_of(shop: Shop, operations: Operations, order: Array) -> Array:
    """In the caller's numbers, for all its operations. One that takes no time starts as soon as its
    job allows."""
    jobs, _, durations = operations
    is_busy, starts = durations > 0, np.zeros(len(jobs))
    starts[is_busy] = timetable(shop, durations[is_busy], order)
    latest = np.maximum.accumulate(np.where(is_busy, np.arange(len(jobs)), 0))
    return np.where(is_busy, starts, (starts + durations)[latest] * (jobs[latest] == jobs))
