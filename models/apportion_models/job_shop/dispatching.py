"""Rollouts: Giffler and Thompson's dispatching, with the policy as its priority rule.

Each step takes the machine on which an operation could end soonest. Its candidates are the waiting
operations that could start there before that end. Every active schedule can be built so, and an
optimal one is among them. Only the first MOST_CANDIDATES of a queue are looked at, so a step takes
the same time in any shop.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Key, Reals
from apportion_models.declared import jittable
from apportion_models.jit import Real, kernel, portable, unsigned, whole
from apportion_models.job_shop.shop import Shop
from apportion_models.ranking.scorer import (
    LIVE,
    MOST_CANDIDATES,
    Draws,
    Policy,
    Replay,
    Step,
    Tilt,
    choose,
    new_step,
)
from apportion_models.splitmix import subkey

# The prior, for each mean duration: against leaving the machine idle, and for the most work left.
_IDLE_PRIOR, _WORK_PRIOR = 4.0, 0.4
_PAIR_WIDTH = np.float32(0.3)  # Two starts this many mean durations apart tilt with half strength.
_WORK_LEFT, _BOUND = range(2)


class Floor(NamedTuple):
    """The state of a rollout. All but the first two have an entry for each machine, and one
    more."""

    released: Reals  # [n + 1], when an operation's job is ready for it
    behind: Indices  # [n + 1], the next in its machine's queue
    fronts: Indices
    backs: Indices
    lengths: Indices
    free: Reals  # when the machine is
    queued: Reals  # the work in its queue
    coming: Reals  # the work that is one operation away from its queue
    load_left: Reals
    soonest: Reals  # [2 * machines], a tournament tree of the soonest end on each machine
    winners: Indices  # [2 * machines], the machines of those
    totals: Reals  # [2], the work that is left, and a bound on this rollout's makespan


@jittable
def new_floor(shop: Shop) -> Floor:
    n, m = len(shop.ticks), len(shop.loads)
    return Floor(
        np.zeros(n),
        np.zeros(n, np.uint32),
        np.zeros(m, np.uint32),
        np.zeros(m, np.uint32),
        np.zeros(m, np.uint32),
        np.zeros(m),
        np.zeros(m),
        np.zeros(m),
        np.zeros(m),
        np.zeros(2 * m),
        np.zeros(2 * m, np.uint32),
        np.zeros(2),
    )


@portable
def _set_soonest(floor: Floor, machine: Real, end: Real) -> None:
    node = unsigned(len(floor.free) + machine)
    floor.soonest[node], floor.winners[node] = end, machine
    while node > 1:
        rival = unsigned(node ^ 1)
        machine = floor.winners[rival] if floor.soonest[rival] < end else machine
        end, node = min(floor.soonest[rival], end), unsigned(node >> 1)
        floor.soonest[node], floor.winners[node] = end, machine


@portable
def _enqueue(shop: Shop, floor: Floor, each: Real, time: Real) -> None:
    machine, after = shop.machines[each], shop.job_next[each]
    floor.released[each] = time
    if floor.lengths[machine]:
        floor.behind[floor.backs[machine]] = each
    else:
        floor.fronts[machine] = each
    floor.backs[machine] = each
    floor.lengths[machine] += 1
    floor.queued[machine] += shop.ticks[each]
    floor.coming[shop.machines[after]] += shop.ticks[after]
    end = max(time, floor.free[machine]) + shop.ticks[each]
    if floor.lengths[machine] <= MOST_CANDIDATES and end < floor.soonest[len(floor.free) + machine]:
        _set_soonest(floor, machine, end)


@portable
def _dispatch(shop: Shop, floor: Floor, chosen: Real) -> Real:
    """Returns its start."""
    machine, after = shop.machines[chosen], shop.job_next[chosen]
    start = max(floor.released[chosen], floor.free[machine])
    end = floor.free[machine] = start + shop.ticks[chosen]
    floor.queued[machine] -= shop.ticks[chosen]
    floor.load_left[machine] -= shop.ticks[chosen]
    floor.totals[_WORK_LEFT] -= shop.ticks[chosen]
    longest = max(shop.work_left[after], floor.load_left[machine])
    floor.totals[_BOUND] = max(floor.totals[_BOUND], end + longest)
    each = floor.fronts[machine]
    if each == chosen:
        floor.fronts[machine] = floor.behind[chosen]
    else:
        while floor.behind[each] != chosen:
            each = floor.behind[each]
        floor.behind[each] = floor.behind[chosen]
        floor.backs[machine] = each if floor.backs[machine] == chosen else floor.backs[machine]
    floor.lengths[machine] -= 1
    each, soonest = floor.fronts[machine], math.inf
    for _ in range(min(whole(floor.lengths[machine]), MOST_CANDIDATES)):
        could_end: Real = max(floor.released[each], end) + shop.ticks[each]
        soonest = min(soonest, could_end)
        each = floor.behind[each]
    _set_soonest(floor, machine, soonest)
    if shop.ticks[after]:
        floor.coming[shop.machines[after]] -= shop.ticks[after]
        _enqueue(shop, floor, after, end)
    return start


@portable
def _observe(shop: Shop, floor: Floor, step: Step, count: int, per_tick: Real) -> None:
    """`per_tick` turns ticks into mean durations."""
    machine, now, most_work = floor.winners[1], math.inf, 0.0
    for c in range(count):
        now = min(now, max(floor.released[step.candidates[c]], floor.free[machine]))
        most_work = max(most_work, shop.work_left[step.candidates[c]])
    per_horizon = 1 / (max(floor.totals[_BOUND] - now, most_work))
    per_job = len(shop.firsts) / floor.totals[_WORK_LEFT]
    for c in range(count):
        each, live = step.candidates[c], step.live[c * LIVE :]
        start = max(floor.released[each], floor.free[machine])
        idle, lead = (start - now) * per_tick, (shop.work_left[each] - most_work) * per_tick
        end = start + shop.ticks[each]
        step.priors[c] = max(_WORK_PRIOR * lead, -_IDLE_PRIOR) - _IDLE_PRIOR * min(idle, 2.0)
        live[0], live[1], live[2] = 5 * idle, (end - floor.soonest[1]) * per_tick * 2, lead / 2
        live[3] = 4 * shop.work_left[each] * per_horizon - 2
        live[4] = 2 * shop.work_left[each] * per_job - 2
        live[5] = 4 * floor.load_left[machine] * per_horizon - 3
        live[6] = (floor.queued[machine] + floor.coming[machine] / 2) * per_tick / 2 - 2
        live[7] = 2 * floor.coming[shop.machines[shop.job_next[each]]] * per_tick / 3 - 1
        live[8] = (floor.free[shop.machines[shop.job_next[each]]] - end) * per_tick
        live[9] = 4 * (floor.totals[_BOUND] - now) / floor.totals[_BOUND] - 2
        for ahead in range(3):  # How long the job would wait at its next machines, and their loads.
            each = shop.job_next[each]
            there, is_real = shop.machines[each], shop.ticks[each] > 0
            busy = (
                max(floor.free[there], now) + floor.queued[there] + floor.coming[there] * ahead / 2
            )
            live[10 + 2 * ahead] = (busy - end) * per_tick * is_real
            live[11 + 2 * ahead] = 5 * floor.load_left[there] * per_horizon - 3
            end += shop.ticks[each]


@portable
def _lean(tilt: Tilt, step: Step, count: int) -> None:
    """A candidate loses for each other one that good schedules start before it."""
    for c in range(count):
        bias = np.float32(0)
        for rival in range(count if tilt.strength else 0):
            lead = max(
                tilt.values[step.candidates[c]] - tilt.values[step.candidates[rival]], np.float32(0)
            )
            bias -= lead / (lead + _PAIR_WIDTH)
        step.biases[c] = tilt.strength * bias


@portable
def roll_out_row(
    shop: Shop,
    policy: Policy,
    tilt: Tilt,
    key: Real,
    draws: Draws,
    row: int,
    replay: Replay,
    floor: Floor,
    step: Step,
) -> None:
    """Its cost is in ticks, and its values are its starts, in mean durations."""
    floor.totals[_WORK_LEFT], floor.totals[_BOUND] = 0, shop.bound
    for machine in range(len(floor.free)):
        floor.lengths[machine] = floor.free[machine] = floor.queued[machine] = 0
        floor.coming[machine], floor.load_left[machine] = 0, shop.loads[machine]
        floor.soonest[2 * machine] = floor.soonest[2 * machine + 1] = math.inf
        floor.totals[_WORK_LEFT] += shop.loads[machine]
    for first in shop.firsts:
        _enqueue(shop, floor, first, 0.0)
    n, makespan = len(shop.ticks) - 1, 0.0
    per_tick, key = n / floor.totals[_WORK_LEFT], subkey(key, row)
    for place in range(n):
        machine, count, pick = floor.winners[1], 0, 0
        each = floor.fronts[machine]
        for _ in range(min(floor.lengths[machine], MOST_CANDIDATES)):
            step.candidates[count] = each
            count += floor.released[each] < floor.soonest[1]
            each = floor.behind[each]
        if count > 1:
            _observe(shop, floor, step, count, per_tick)
            _lean(tilt, step, count)
            pick = choose(policy, step, count, key, draws, row, replay)
        chosen = draws.choices[row, place] = step.candidates[pick]
        draws.values[row, chosen] = _dispatch(shop, floor, chosen) * per_tick
        makespan = max(makespan, floor.free[machine])
    draws.sizes[row], draws.costs[row] = n, makespan


@kernel
def roll_out(
    shop: Shop, policy: Policy, tilt: Tilt, key: Key, draws: Draws, replay: Replay
) -> None:
    floor, step = new_floor(shop), new_step()
    for row in range(len(draws.costs)):
        roll_out_row(shop, policy, tilt, key, draws, row, replay, floor, step)
