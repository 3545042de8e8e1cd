"""A route under construction: where it stands, and where it may go next."""

from typing import NamedTuple

import numpy as np

from apportion_models.kernels.curve import CURVED_STOPS
from apportion_models.kernels.jit import Array, Real, portable, whole
from apportion_models.kernels.metric import ITEMS, MATRIX, Metric, distance
from apportion_models.kernels.neighbours import Graph, K, W, insert_sorted
from apportion_models.kernels.one_tree import Ascent
from apportion_models.kernels.rules import (
    FLEET,
    QUOTA,
    TOUR,
    Haul,
    Rules,
    allows,
    carry,
    has_enough,
    set_out,
)

FAR = K  # The slot of a candidate that is not one of the stop's K neighbours.
SLOTS = K + 1
_ENOUGH_CANDIDATES = 2
_LONGEST_SCAN = W * W  # Of the unvisited stops; with more, the neighbours' neighbours come first.
_AGENDA_WINDOW = 200
_OFF_PLAN = np.float32(0.03)  # The weight of a stop that the 1-trees left out.
_ZERO, _ONE = np.float32(0), np.float32(1)


class Terrain(NamedTuple):
    """All that a kernel knows of an instance."""

    metric: Metric
    graph: Graph
    rules: Rules
    ascent: Ascent


class Trail(NamedTuple):
    """The memory of one walk, which can be used again for the next."""

    unvisited: Array  # float32 [n], one or zero
    order: Array  # uint32 [n], the stops visited so far, in order, and then the others
    place: Array  # uint32 [n], each stop's index in `order`
    candidates: Array  # uint32 [SLOTS], the stops that may come next
    slots: Array  # uint32 [SLOTS], their places in the current stop's row of the graph, or FAR
    lengths: Array  # real [SLOTS], the distances to them


class Walk(NamedTuple):
    stop: Real
    visited: int
    haul: Haul
    pending: int  # The place of the agenda's first unvisited stop.
    worth_left: Real  # The unvisited stops' worth, and their first moments on the sketch.
    moment_x: Real
    moment_y: Real


@portable
def _planned_worth(terrain: Terrain, stop: Real) -> Real:
    visits = terrain.ascent.visits[stop]
    return terrain.rules.worth[stop] * (visits * visits + _OFF_PLAN)


@portable
def begin(terrain: Terrain, trail: Trail, start: Real) -> Walk:
    """`start` is a uint32."""
    sketch, total, moment_x, moment_y = terrain.graph.sketch, _ZERO, _ZERO, _ZERO
    for i in range(len(sketch)):
        worth = _planned_worth(terrain, i)
        trail.unvisited[i], trail.order[i], trail.place[i] = _ONE, i, i
        total += worth
        moment_x += worth * sketch[i, 0]
        moment_y += worth * sketch[i, 1]
    haul = set_out(terrain.rules, terrain.rules.spare)
    return _visit(terrain, trail, Walk(start, 0, haul, 0, total, moment_x, moment_y), start, haul)


@portable
def _visit(terrain: Terrain, trail: Trail, walk: Walk, stop: Real, haul: Haul) -> Walk:
    displaced, place = trail.order[walk.visited], trail.place[stop]
    trail.order[place], trail.place[displaced] = displaced, place
    trail.order[walk.visited], trail.place[stop] = stop, walk.visited
    trail.unvisited[stop] = _ZERO
    agenda, pending, worth = terrain.rules.agenda, walk.pending, _planned_worth(terrain, stop)
    while pending < len(agenda) and trail.unvisited[agenda[pending]] == _ZERO:
        pending += 1
    return Walk(
        stop,
        walk.visited + 1,
        haul,
        pending,
        walk.worth_left - worth,
        walk.moment_x - worth * terrain.graph.sketch[stop, 0],
        walk.moment_y - worth * terrain.graph.sketch[stop, 1],
    )


@portable
def advance(terrain: Terrain, trail: Trail, walk: Walk, choice: int) -> Walk:
    """Go to one of the trail's candidates."""
    stop = trail.candidates[choice]
    haul = carry(terrain.rules, walk.haul, walk.stop, stop, trail.lengths[choice])
    if trail.unvisited[stop] > _ZERO:
        return _visit(terrain, trail, walk, stop, haul)
    return Walk(
        stop, walk.visited, haul, walk.pending, walk.worth_left, walk.moment_x, walk.moment_y
    )


@portable
def _fits(terrain: Terrain, walk: Walk, stop: Real, leg: Real) -> Real:
    """A single route keeps back enough length for the rest of its agenda."""
    rules = terrain.rules
    if rules.kind == TOUR:
        return True
    onward = rules.home[stop]
    if walk.pending < len(rules.beyond):
        onward = distance(terrain.metric, stop, rules.agenda[walk.pending])
        onward += rules.beyond[walk.pending]
    return allows(rules, walk.haul, walk.stop, stop, leg, onward)


@portable
def _list(trail: Trail, count: int, stop: Real, slot: int, leg: Real) -> None:
    at = np.uint32(count)
    trail.candidates[at], trail.slots[at], trail.lengths[at] = stop, slot, leg


@portable
def _consider(terrain: Terrain, trail: Trail, walk: Walk, k: int, count: int) -> Real:
    """Write first and count after, since a branch here would be mispredicted half the time."""
    j, leg = terrain.graph.neighbours[walk.stop, k], terrain.graph.lengths[walk.stop, k]
    _list(trail, count, j, min(k, FAR), leg)
    return count + ((trail.unvisited[j] > _ZERO) & _fits(terrain, walk, j, leg))


@portable
def list_candidates(terrain: Terrain, trail: Trail, walk: Walk) -> int:
    """Fill the trail's candidates, nearest first within each tier, and count them."""
    if walk.visited == len(trail.order):
        return whole(0)
    if terrain.rules.kind == FLEET and walk.stop == 0:
        return _list_first_stops(terrain, trail, walk)
    count = whole(0)
    for k in range(K):
        count = _consider(terrain, trail, walk, k, count)
    for k in range(K, W):
        if count >= _ENOUGH_CANDIDATES:
            break
        count = _consider(terrain, trail, walk, k, count)
    count = count or _list_distant(terrain, trail, walk)
    return count if terrain.rules.kind == TOUR else _list_way_out(terrain, trail, walk, count)


@portable
def _list_distant(terrain: Terrain, trail: Trail, walk: Walk) -> int:
    """The nearest feasible stops among the neighbours' neighbours, or else further off."""
    neighbours, n, count = terrain.graph.neighbours, len(trail.order), whole(0)
    if n - walk.visited > _LONGEST_SCAN:
        for index in range(W * W):
            j = neighbours[neighbours[walk.stop, index // W], index % W]
            if trail.unvisited[j] > _ZERO and not _is_listed(trail, count, j):
                count = _list_if_near(terrain, trail, walk, j, count)
        if count or terrain.rules.kind == FLEET:
            return count
        if n > CURVED_STOPS and terrain.metric.kind != MATRIX and terrain.metric.kind != ITEMS:
            return _list_along_curve(terrain, trail, walk)
    for place in range(walk.visited, n):
        count = _list_if_near(terrain, trail, walk, trail.order[place], count)
        if count > _ENOUGH_CANDIDATES and trail.lengths[count - 1] == _ZERO:
            break
    return count


@portable
def _list_along_curve(terrain: Terrain, trail: Trail, walk: Walk) -> int:
    """Outward by number, until enough are seen. To look at all would take quadratic time."""
    n, here, count, seen = len(trail.order), whole(walk.stop), whole(0), 0
    for step in range(1, max(here + 1, n - here)):
        for j in range(here - step, here + step + 1, 2 * step):
            if 0 <= j < n and trail.unvisited[j] > _ZERO:
                count, seen = _list_if_near(terrain, trail, walk, np.uint32(j), count), seen + 1
        if count and seen > _LONGEST_SCAN and here:  # The start's number says nothing of its place.
            break
    return count


@portable
def _list_if_near(terrain: Terrain, trail: Trail, walk: Walk, stop: Real, count: int) -> int:
    """The list keeps the nearest few that fit. Returns its length."""
    leg, full = distance(terrain.metric, walk.stop, stop), count > _ENOUGH_CANDIDATES
    if not (full and leg >= trail.lengths[count - 1]) and _fits(terrain, walk, stop, leg):
        count += not full
        trail.slots[count - 1] = FAR
        insert_sorted(trail.candidates, trail.lengths, count - 1, stop, leg)
    return count


@portable
def _is_listed(trail: Trail, count: int, stop: Real) -> bool:
    listed = False
    for c in range(count):
        listed |= trail.candidates[c] == stop
    return listed


@portable
def _list_way_out(terrain: Terrain, trail: Trail, walk: Walk, count: int) -> int:
    """Add the next required stop, or the way back, where the rules allow it."""
    rules, haul, stop = terrain.rules, walk.haul, np.uint32(0)
    if walk.pending < len(rules.beyond):
        stop = rules.agenda[walk.pending]
        may = not _is_listed(trail, count, stop)
    elif rules.kind == FLEET:
        may = count == 0 or rules.bound - haul.load <= haul.spare
    else:
        may = rules.kind == QUOTA and has_enough(rules, haul)
    if not may:
        return count
    leg = distance(terrain.metric, walk.stop, stop)
    _list(trail, count, stop, whole(FAR), leg)
    return count + (count == 0 or stop != 0 or haul.length + leg <= rules.limit)


@portable
def _list_first_stops(terrain: Terrain, trail: Trail, walk: Walk) -> int:
    """A vehicle starts near the top of the agenda. If nothing fits, it breaks a constraint."""
    agenda, count, unfit = terrain.rules.agenda, whole(0), whole(0)
    for place in range(walk.pending, min(walk.pending + _AGENDA_WINDOW, len(agenda))):
        j = agenda[place]
        if trail.unvisited[j] > _ZERO:
            leg = distance(terrain.metric, walk.stop, j)
            fits = _fits(terrain, walk, j, leg)
            if fits or not count + unfit:
                _list(trail, count, j, whole(FAR), leg)
            count, unfit = count + fits, unfit + (not fits)
            if count == K:
                break
    return max(count, 1)
