"""A route under construction: where it stands, and where it may go next."""

from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Indices, Reals, Singles
from apportion_models.jit import Real, portable, whole
from apportion_models.routing.constraints import (
    FLEET,
    QUOTA,
    TOUR,
    VehicleState,
    can_visit,
    drive,
    leave_depot,
    meets_quota,
)
from apportion_models.routing.data import ProblemData
from apportion_models.routing.hilbert_curve import CURVED_STOPS
from apportion_models.routing.metric import ITEMS, MATRIX, distance
from apportion_models.routing.neighbours import K, W, insert_sorted

FAR = K  # The slot of a candidate that is not one of the stop's K neighbours.
SLOTS = K + 1
_ENOUGH_CANDIDATES = 2  # With fewer among the K neighbours, the reserve ones are offered too.
_LONGEST_SCAN = W * W  # Of the unvisited stops; with more, the neighbours' neighbours come first.
_SEED_WINDOW = 200  # The places of the seed order in which a vehicle looks for its first stop.
_OFF_PLAN = np.float32(0.03)  # The weight of a stop that the 1-trees left out.
_ZERO, _ONE = np.float32(0), np.float32(1)


class RolloutMemory(NamedTuple):
    """The memory of one rollout, which can be used again for the next."""

    unvisited: Singles  # [n], one or zero
    order: Indices  # [n], the stops visited so far, in order, and then the others
    place: Indices  # [n], each stop's index in `order`
    candidates: Indices  # [SLOTS], the stops that may come next
    slots: Indices  # [SLOTS], their places in the current stop's row of the graph, or FAR
    lengths: Reals  # [SLOTS], the distances to them


class RolloutState(NamedTuple):
    stop: Real
    visited: int
    vehicle: VehicleState
    pending: int  # The place of the first unvisited stop in the required tour, or the seed order.
    worth_left: Real  # The unvisited stops' worth, and their first moments on the projection.
    moment_x: Real
    moment_y: Real


@portable
def _planned_worth(data: ProblemData, stop: Real) -> Real:
    visits = data.ascent.visits[stop]
    return data.constraints.relative_prizes[stop] * (visits * visits + _OFF_PLAN)


@portable
def begin(data: ProblemData, memory: RolloutMemory, start: Real) -> RolloutState:
    """`start` is a uint32."""
    projection, total, moment_x, moment_y = data.graph.projection, _ZERO, _ZERO, _ZERO
    for i in range(len(projection)):
        worth = _planned_worth(data, i)
        memory.unvisited[i], memory.order[i], memory.place[i] = _ONE, i, i
        total += worth
        moment_x += worth * projection[i, 0]
        moment_y += worth * projection[i, 1]
    vehicle = leave_depot(data.constraints, data.constraints.spare_capacity)
    return _visit(
        data, memory, RolloutState(start, 0, vehicle, 0, total, moment_x, moment_y), start, vehicle
    )


@portable
def _visit(
    data: ProblemData, memory: RolloutMemory, state: RolloutState, stop: Real, vehicle: VehicleState
) -> RolloutState:
    displaced, place = memory.order[state.visited], memory.place[stop]
    memory.order[place], memory.place[displaced] = displaced, place
    memory.order[state.visited], memory.place[stop] = stop, state.visited
    memory.unvisited[stop] = _ZERO
    constraints, pending, worth = data.constraints, state.pending, _planned_worth(data, stop)
    queue = constraints.seed_order if constraints.kind == FLEET else constraints.required_tour
    while pending < len(queue) and memory.unvisited[queue[pending]] == _ZERO:
        pending += 1
    return RolloutState(
        stop,
        state.visited + 1,
        vehicle,
        pending,
        state.worth_left - worth,
        state.moment_x - worth * data.graph.projection[stop, 0],
        state.moment_y - worth * data.graph.projection[stop, 1],
    )


@portable
def advance(
    data: ProblemData, memory: RolloutMemory, state: RolloutState, choice: int
) -> RolloutState:
    """Go to one of the candidates."""
    stop = memory.candidates[choice]
    vehicle = drive(data.constraints, state.vehicle, stop, memory.lengths[choice])
    if memory.unvisited[stop] > _ZERO:
        return _visit(data, memory, state, stop, vehicle)
    return RolloutState(
        stop,
        state.visited,
        vehicle,
        state.pending,
        state.worth_left,
        state.moment_x,
        state.moment_y,
    )


@portable
def _fits(data: ProblemData, state: RolloutState, stop: Real, leg: Real) -> Real:
    """A single route keeps back enough length for the rest of its required tour."""
    constraints = data.constraints
    if constraints.kind == TOUR:
        return True
    onward = constraints.return_lengths[stop]
    if state.pending < len(constraints.required_lengths):
        onward = distance(data.metric, stop, constraints.required_tour[state.pending])
        onward += constraints.required_lengths[state.pending]
    return can_visit(constraints, state.vehicle, stop, leg, onward)


@portable
def _list(memory: RolloutMemory, count: int, stop: Real, slot: int, leg: Real) -> None:
    at = np.uint32(count)
    memory.candidates[at], memory.slots[at], memory.lengths[at] = stop, slot, leg


@portable
def _consider(
    data: ProblemData, memory: RolloutMemory, state: RolloutState, k: int, count: int
) -> Real:
    """Write first and count after, since a branch here would be mispredicted half the time."""
    j, leg = data.graph.neighbours[state.stop, k], data.graph.lengths[state.stop, k]
    _list(memory, count, j, min(k, FAR), leg)
    return count + ((memory.unvisited[j] > _ZERO) & _fits(data, state, j, leg))


@portable
def list_candidates(data: ProblemData, memory: RolloutMemory, state: RolloutState) -> int:
    """Fill the candidates, nearest first within each tier, and count them."""
    if state.visited == len(memory.order):
        return whole(0)
    if data.constraints.kind == FLEET and state.stop == 0:
        return _list_first_stops(data, memory, state)
    count = whole(0)
    for k in range(K):
        count = _consider(data, memory, state, k, count)
    for k in range(K, W):
        if count >= _ENOUGH_CANDIDATES:
            break
        count = _consider(data, memory, state, k, count)
    count = count or _list_distant(data, memory, state)
    return count if data.constraints.kind == TOUR else _list_way_out(data, memory, state, count)


@portable
def _list_distant(data: ProblemData, memory: RolloutMemory, state: RolloutState) -> int:
    """The nearest feasible stops among the neighbours' neighbours, or else further off."""
    neighbours, n, count = data.graph.neighbours, len(memory.order), whole(0)
    if n - state.visited > _LONGEST_SCAN:
        for index in range(W * W):
            j = neighbours[neighbours[state.stop, index // W], index % W]
            if memory.unvisited[j] > _ZERO and not _is_listed(memory, count, j):
                count = _list_if_near(data, memory, state, j, count)
        if count or data.constraints.kind == FLEET:
            return count
        if n > CURVED_STOPS and data.metric.kind != MATRIX and data.metric.kind != ITEMS:
            return _list_along_curve(data, memory, state)
    for place in range(state.visited, n):
        count = _list_if_near(data, memory, state, memory.order[place], count)
        if count > _ENOUGH_CANDIDATES and memory.lengths[count - 1] == _ZERO:
            break
    return count


@portable
def _list_along_curve(data: ProblemData, memory: RolloutMemory, state: RolloutState) -> int:
    """Outward by number, until enough are seen. To look at all would take quadratic time."""
    n, here, count, seen = len(memory.order), whole(state.stop), whole(0), 0
    for step in range(1, max(here + 1, n - here)):
        for j in range(here - step, here + step + 1, 2 * step):
            if 0 <= j < n and memory.unvisited[j] > _ZERO:
                count, seen = _list_if_near(data, memory, state, np.uint32(j), count), seen + 1
        if count and seen > _LONGEST_SCAN and here:  # The start's number says nothing of its place.
            break
    return count


@portable
def _list_if_near(
    data: ProblemData, memory: RolloutMemory, state: RolloutState, stop: Real, count: int
) -> int:
    """The list keeps the nearest few that fit. Returns its length."""
    leg, full = distance(data.metric, state.stop, stop), count > _ENOUGH_CANDIDATES
    if not (full and leg >= memory.lengths[count - 1]) and _fits(data, state, stop, leg):
        count += not full
        memory.slots[count - 1] = FAR
        insert_sorted(memory.candidates, memory.lengths, count - 1, stop, leg)
    return count


@portable
def _is_listed(memory: RolloutMemory, count: int, stop: Real) -> bool:
    listed = False
    for c in range(count):
        listed |= memory.candidates[c] == stop
    return listed


@portable
def _list_way_out(data: ProblemData, memory: RolloutMemory, state: RolloutState, count: int) -> int:
    """Add the next required stop, or the way back, where the constraints allow it."""
    constraints, vehicle, stop = data.constraints, state.vehicle, np.uint32(0)
    if state.pending < len(constraints.required_lengths):
        stop = constraints.required_tour[state.pending]
        may = not _is_listed(memory, count, stop)
    elif constraints.kind == FLEET:
        may = count == 0 or constraints.capacity - vehicle.load <= vehicle.spare_capacity
    else:
        may = constraints.kind == QUOTA and meets_quota(constraints, vehicle)
    if not may:
        return count
    leg = distance(data.metric, state.stop, stop)
    _list(memory, count, stop, whole(FAR), leg)
    return count + (count == 0 or stop != 0 or vehicle.length + leg <= constraints.max_length)


@portable
def _list_first_stops(data: ProblemData, memory: RolloutMemory, state: RolloutState) -> int:
    """A vehicle starts near the top of the seed order. If nothing fits, it breaks a constraint."""
    seeds, count, unfit = data.constraints.seed_order, whole(0), whole(0)
    for place in range(state.pending, min(state.pending + _SEED_WINDOW, len(seeds))):
        j = seeds[place]
        if memory.unvisited[j] > _ZERO:
            leg = distance(data.metric, state.stop, j)
            fits = _fits(data, state, j, leg)
            if fits or not count + unfit:
                _list(memory, count, j, whole(FAR), leg)
            count, unfit = count + fits, unfit + (not fits)
            if count == K:
                break
    return max(count, 1)
