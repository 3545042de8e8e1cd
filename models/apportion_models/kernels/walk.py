"""A route under construction: where it stands, and where it may go next."""

from typing import NamedTuple

import numpy as np

from apportion_models.kernels.jit import Array, Real, portable, whole
from apportion_models.kernels.metric import Metric, distance
from apportion_models.kernels.neighbours import Graph, K, W, insert_sorted
from apportion_models.kernels.one_tree import Ascent
from apportion_models.kernels.rules import Rules

FAR = K  # The slot of a candidate that is not one of the stop's K neighbours.
SLOTS = K + 1
_ENOUGH_CANDIDATES = 2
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
    length: Real
    worth_left: Real  # The unvisited stops' worth, and their first moments on the sketch.
    moment_x: Real
    moment_y: Real


@portable
def _planned_worth(terrain: Terrain, stop: Real) -> Real:
    visits = terrain.ascent.visits[stop]
    return terrain.rules.worth[stop] * (visits * visits + _OFF_PLAN)


@portable
def begin(terrain: Terrain, trail: Trail, start: Real) -> Walk:
    sketch, total, moment_x, moment_y = terrain.graph.sketch, _ZERO, _ZERO, _ZERO
    for i in range(len(sketch)):
        worth = _planned_worth(terrain, i)
        trail.unvisited[i], trail.order[i], trail.place[i] = _ONE, i, i
        total += worth
        moment_x += worth * sketch[i, 0]
        moment_y += worth * sketch[i, 1]
    zero = terrain.rules.home[0]
    walk = Walk(np.uint32(start), 0, zero, total, moment_x, moment_y)
    return advance(terrain, trail, walk, np.uint32(start), zero)


@portable
def advance(terrain: Terrain, trail: Trail, walk: Walk, stop: Real, length: Real) -> Walk:
    displaced, place = trail.order[walk.visited], trail.place[stop]
    trail.order[place], trail.place[displaced] = displaced, place
    trail.order[walk.visited], trail.place[stop] = stop, walk.visited
    trail.unvisited[stop] = _ZERO
    worth = _planned_worth(terrain, stop)
    return Walk(
        stop,
        walk.visited + 1,
        walk.length + length,
        walk.worth_left - worth,
        walk.moment_x - worth * terrain.graph.sketch[stop, 0],
        walk.moment_y - worth * terrain.graph.sketch[stop, 1],
    )


@portable
def _fits(rules: Rules, walk: Walk, stop: Real, length: Real) -> Real:
    return walk.length + length + rules.home[stop] <= rules.limit


@portable
def _consider(terrain: Terrain, trail: Trail, walk: Walk, k: int, count: int) -> Real:
    """Write first and count after, since a branch here would be mispredicted half the time."""
    j, length = terrain.graph.neighbours[walk.stop, k], terrain.graph.lengths[walk.stop, k]
    at = np.uint32(count)
    trail.candidates[at], trail.slots[at], trail.lengths[at] = j, min(k, FAR), length
    fits = terrain.rules.visit_all or _fits(terrain.rules, walk, j, length)
    return count + ((trail.unvisited[j] > _ZERO) & fits)


@portable
def list_candidates(terrain: Terrain, trail: Trail, walk: Walk) -> int:
    """Fill the trail's candidates, nearest first within each tier, and count them."""
    count = whole(0)
    for k in range(K):
        count = _consider(terrain, trail, walk, k, count)
    for k in range(K, W):
        if count >= _ENOUGH_CANDIDATES:
            break
        count = _consider(terrain, trail, walk, k, count)
    return count or _list_distant(terrain, trail, walk)


@portable
def _list_distant(terrain: Terrain, trail: Trail, walk: Walk) -> int:
    """The nearest feasible stops anywhere. Rare enough that a plain scan costs little."""
    count = 0
    for place in range(walk.visited, len(trail.order)):
        j = trail.order[place]
        length = distance(terrain.metric, walk.stop, j)
        full = count > _ENOUGH_CANDIDATES
        if full and length >= trail.lengths[count - 1]:
            if trail.lengths[count - 1] == _ZERO:
                break
        elif _fits(terrain.rules, walk, j, length):
            count += not full
            trail.slots[count - 1] = FAR
            insert_sorted(trail.candidates, trail.lengths, count - 1, j, length)
    return count


@portable
def close(terrain: Terrain, trail: Trail, walk: Walk) -> tuple[int, Real]:
    """How many of the visited stops make the route, and its cost.

    The shortest way home may lead through stops that are already used. The route then ends at the
    last stop from which the direct road fits.
    """
    metric, rules, order = terrain.metric, terrain.rules, trail.order
    if rules.visit_all:
        return walk.visited, walk.length + distance(metric, walk.stop, order[0])
    size, length = 1, rules.home[0]
    prize = collected = rules.prizes[0]
    for place in range(1, walk.visited):
        stop = order[place]
        length += distance(metric, order[place - 1], stop)
        prize += rules.prizes[stop]
        if prize > collected and length + distance(metric, stop, order[0]) <= rules.limit:
            size, collected = place + 1, prize
    return size, -collected
