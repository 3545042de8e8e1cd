"""Tabu search in the N7 neighbourhood (Zhang, Li, Guan and Rao, 2007).

A critical path is cut into blocks, its runs on one machine. A move takes an operation to an end of
its block, or one from an end inside. It is judged by the longest path through the operations that
it reorders (Balas and Vazacopoulos, 1998), which a `Segment` gives in constant time.
"""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Integers, Key, Offsets
from apportion_models.declared import inlined, step
from apportion_models.jit import kernel, unsigned, whole
from apportion_models.job_shop.schedule import Schedule, move, sort_by_start
from apportion_models.job_shop.shop import Shop
from apportion_models.splitmix import below, subkey


class TabuParams(NamedTuple):
    least_tenure: int = 5
    more_tenure: int = 6
    """A pair's order may not be restored for that many moves, and a random part of this many."""
    burst: int = 20
    burst_moves: int = 20
    burst_every: int = 500
    """Now and then some moves get a longer tenure, which breaks long cycles."""
    sort_every: int = 256
    """Moves."""


_PAIRS, _STRIDE = 2**13, 181  # Pairs share a table by a hash. A collision only bans a move.
_NEVER = 2**62
MOVES, BEST, IMPROVED_AT = range(3)


class Tabu(NamedTuple):
    until: Offsets  # [_PAIRS], the move up to which one of a pair may not go before the other
    path: Indices  # [n], a critical one
    best_order: Indices
    counts: Integers  # by MOVES, BEST and IMPROVED_AT


def new_tabu(order: Indices) -> Tabu:
    return Tabu(np.zeros(_PAIRS, np.int32), order.copy(), order.copy(), np.array([0, _NEVER, 0]))


class Segment(NamedTuple):
    """Operations in a row on one machine. Each field is a longest path among them."""

    through: int
    """From the machine's last operation before them to its first after them."""
    to_end: int
    """From the start of time, entering by a job."""
    from_start: int
    """To the end of time, leaving by a job."""
    within: int
    """Both entering and leaving by a job."""


class Choice(NamedTuple):
    """The best move so far, as places on the path."""

    estimate: int
    moved: int
    past: int


@inlined
def _single(shop: Shop, schedule: Schedule, each: int) -> Segment:
    own = unsigned(each)
    head, tail = schedule.ends[shop.job_previous[own]], schedule.tails[shop.job_next[own]]
    ticks = shop.ticks[own]
    return Segment(ticks, head + ticks, ticks + tail, head + ticks + tail)


@inlined
def _joined(first: Segment, second: Segment) -> Segment:
    return Segment(
        first.through + second.through,
        max(first.to_end + second.through, second.to_end),
        max(first.from_start, first.through + second.from_start),
        max(max(first.within, second.within), first.to_end + second.from_start),
    )


@inlined
def _longest(head: int, segment: Segment, tail: int) -> int:
    by_machine = head + max(segment.through + tail, segment.from_start)
    return max(by_machine, max(segment.to_end + tail, segment.within))


@inlined
def _pair(first: int, second: int) -> int:
    return (first * _STRIDE + second) & (_PAIRS - 1)


@inlined
def _is_safe(shop: Shop, schedule: Schedule, moved: int, past: int, is_forward: bool) -> bool:
    """Whether no path can lead from the rest of the moved operation's job to the other."""
    beside = shop.job_next[moved] if is_forward else shop.job_previous[moved]
    lengths = schedule.tails if is_forward else schedule.ends
    return bool((lengths[past] > lengths[beside] - shop.ticks[beside]) & (beside != past))


@inlined
def _considered(
    shop: Shop, schedule: Schedule, tabu: Tabu, best: Choice, new: Choice, salt: int
) -> Choice:
    """Ties are broken by noise that is far below a real duration. A tabu move that does not promise
    a record comes after all others, at random."""
    noise = (new.moved * _STRIDE + new.past) * salt >> 32 & 255
    if new.estimate + noise >= best.estimate:
        return best
    path, is_forward = tabu.path, new.moved < new.past
    moved, past = path[unsigned(new.moved)], path[unsigned(new.past)]
    if not _is_safe(shop, schedule, moved, past, is_forward):
        return best
    is_tabu = False
    for place in range(min(new.moved + 1, new.past), max(new.moved, new.past + 1)):
        other = path[unsigned(place)]
        pair = _pair(other, moved) if is_forward else _pair(moved, other)
        is_tabu |= tabu.until[unsigned(pair)] > tabu.counts[MOVES]
    estimate = noise + (
        _NEVER // 2 if is_tabu and new.estimate >= tabu.counts[BEST] else new.estimate
    )
    return Choice(estimate, new.moved, new.past) if estimate < best.estimate else best


@inlined
def _best_at_back(
    shop: Shop, schedule: Schedule, tabu: Tabu, first: int, last: int, best: Choice, salt: int
) -> Choice:
    """Among the moves that change which operation ends the block."""
    path = tabu.path
    end = _single(shop, schedule, path[last])
    tail, between = schedule.tails[schedule.machine_next[path[last]]], Segment(0, 0, 0, 0)
    for place in range(last - 1, first - 1, -1):
        each = path[unsigned(place)]
        own, head = _single(shop, schedule, each), schedule.ends[schedule.machine_previous[each]]
        estimate = _longest(head, _joined(_joined(between, end), own), tail)
        best = _considered(shop, schedule, tabu, best, Choice(estimate, place, last), salt)
        between = _joined(own, between)
        if place < last - 1:
            estimate = _longest(head, _joined(end, between), tail)
            best = _considered(shop, schedule, tabu, best, Choice(estimate, last, place), salt)
    return best


@inlined
def _best_at_front(
    shop: Shop, schedule: Schedule, tabu: Tabu, first: int, last: int, best: Choice, salt: int
) -> Choice:
    """Among those that change which one begins it."""
    path = tabu.path
    start = _single(shop, schedule, path[first])
    head, between = schedule.ends[schedule.machine_previous[path[first]]], Segment(0, 0, 0, 0)
    for place in range(first + 1, last + 1):
        each = path[unsigned(place)]
        own, tail = _single(shop, schedule, each), schedule.tails[schedule.machine_next[each]]
        estimate = _longest(head, _joined(own, _joined(start, between)), tail)
        best = _considered(shop, schedule, tabu, best, Choice(estimate, place, first), salt)
        between = _joined(between, own)
        if place > first + 1:
            estimate = _longest(head, _joined(between, start), tail)
            best = _considered(shop, schedule, tabu, best, Choice(estimate, first, place), salt)
    return best


@inlined
def _trace_path(shop: Shop, schedule: Schedule, path: Indices, bits: int) -> int:
    """A random critical path. Returns its length."""
    tails, each, longest = schedule.tails, shop.firsts[0], 0
    for first in shop.firsts:
        length = 2 * tails[first] + ((bits >> (first & 31)) & 1)
        each, longest = first if length > longest else each, max(length, longest)
    count = 0
    while tails[each]:
        path[unsigned(count)], count = each, count + 1
        in_job, on_machine = shop.job_next[each], schedule.machine_next[each]
        each = (
            in_job
            if tails[in_job] + ((bits >> (count & 63)) & 1) > tails[on_machine]
            else on_machine
        )
    return count


@step
def _best_move(shop: Shop, schedule: Schedule, tabu: Tabu, length: int, salt: int) -> Choice:
    """To reorder only the front of the first block, or the back of the last, cannot help."""
    path, best, first = tabu.path, Choice(_NEVER, -1, -1), 0
    while first < length:
        last, machine = first, shop.machines[path[unsigned(first)]]
        while last + 1 < length and shop.machines[path[unsigned(last + 1)]] == machine:
            last += 1
        if last > first:
            has_back = last < length - 1
            if has_back:
                best = _best_at_back(shop, schedule, tabu, first, last, best, salt)
            if first and last - has_back > first:  # Those that reach the back are counted there.
                best = _best_at_front(shop, schedule, tabu, first, last - has_back, best, salt)
        first = last + 1
    return best


@step
def _make_move(shop: Shop, schedule: Schedule, tabu: Tabu, key: Key, params: TabuParams) -> None:
    counts, path = tabu.counts, tabu.path
    counts[MOVES] += 1
    bits = subkey(key, counts[MOVES])
    length = _trace_path(shop, schedule, path, whole(bits))
    if schedule.tails[path[0]] < counts[BEST]:
        counts[BEST], counts[IMPROVED_AT] = schedule.tails[path[0]], counts[MOVES]
        for place in range(len(path)):
            tabu.best_order[place] = schedule.order[place]
    _, moved, past = _best_move(shop, schedule, tabu, length, whole(bits) | 1)
    if moved < 0:
        return
    until = counts[MOVES] + params.least_tenure + below(bits, 0, params.more_tenure)
    until += params.burst * (-counts[MOVES] % params.burst_every < params.burst_moves)
    for place in range(min(moved + 1, past), max(moved, past + 1)):
        pair = _pair(path[moved], path[place]) if moved < past else _pair(path[place], path[moved])
        tabu.until[pair] = until
    move(shop, schedule, path[moved], path[past], counts[MOVES])
    if counts[MOVES] % params.sort_every == 0:
        sort_by_start(shop, schedule)


@kernel
def search(
    shop: Shop, schedule: Schedule, tabu: Tabu, key: Key, moves: int, params: TabuParams
) -> int:
    """Returns the moves made, which are fewer once the bound is met."""
    for made in range(moves):
        if tabu.counts[BEST] <= shop.bound:
            return made
        _make_move(shop, schedule, tabu, key, params)
    return moves
