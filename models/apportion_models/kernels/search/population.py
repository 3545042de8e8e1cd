"""A population of tours, each replaced in turn by its best child."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.kernels.appraisal import route_length
from apportion_models.kernels.jit import Array, Real, kernel, portable, whole
from apportion_models.kernels.keys import below, subkey
from apportion_models.kernels.metric import Metric
from apportion_models.kernels.neighbours import Graph
from apportion_models.kernels.search.child import (
    EDITS,
    NEW,
    OLD,
    SCANNED,
    SIDE,
    STOP,
    Child,
    Mother,
    make_child,
    new_child,
    unmake,
)
from apportion_models.kernels.search.cycles import AFTER, BEFORE, Cycles, find_cycles, new_cycles

MATINGS, BARREN = range(2)
_CHILDREN = 20
_BUCKETS = 64  # A stop's links are counted by a hash of the other end; a rare clash does no harm.


class Population(NamedTuple):
    orders: Array  # uint32 [p, n]
    places: Array  # uint32 [p, n]
    links: Array  # uint32 [p, n, 2]
    lengths: Array  # [p]
    census: Array  # uint16 [n, _BUCKETS], the tours that have each link
    entropy: Array  # [p + 1], of a link by its count
    ring: Array  # int64 [p], this generation's order of mating
    counts: Array  # int64 [2]: matings, and those since the last that gave a better child


class Mating(NamedTuple):
    least_gain: float
    greedy: bool  # Choose the shortest child, whatever variety it costs.
    patience: int  # Stop after this many barren matings in a row.


class Brood(NamedTuple):
    size: int
    cycles: Cycles
    child: Child
    chosen: Array  # The best child's edits.


@portable
def _bucket(symmetric: bool, side: Real, other: Real) -> Real:
    return (whole(other) * 40503 >> 4) + (0 if symmetric else 29 * whole(side)) & _BUCKETS - 1


@kernel
def found_population(metric: Metric, tours: Array) -> Population:
    size, n = tours.shape
    places, links = np.empty((size, n), np.uint32), np.empty((size, n, 2), np.uint32)
    census, lengths = np.zeros((n, _BUCKETS), np.uint16), np.empty(size)
    for member in range(size):
        lengths[member], previous = route_length(metric, tours[member]), tours[member, -1]
        for place in range(n):
            stop = tours[member, place]
            places[member, stop] = place
            links[member, stop, BEFORE], links[member, previous, AFTER] = previous, stop
            census[stop, _bucket(metric.symmetric, BEFORE, previous)] += 1
            census[previous, _bucket(metric.symmetric, AFTER, stop)] += 1
            previous = stop
    entropy = np.zeros(2 * size + 8)
    for count in range(1, len(entropy)):
        entropy[count] = -count / size * math.log(count / size)
    ring, counts = np.arange(size), np.zeros(2, np.int64)
    return Population(tours, places, links, lengths, census, entropy, ring, counts)


@portable
def _recount(population: Population, symmetric: bool, edits: Array, sign: int) -> float:
    """Enter edits in the census, or with `sign` -1 take them out. Returns the entropy gained."""
    census, entropy, change = population.census, population.entropy, 0.0
    for index in range(len(edits)):
        edit = edits[index if sign > 0 else len(edits) - 1 - index]
        for column, step in ((OLD, -sign), (NEW, sign)):
            bucket = _bucket(symmetric, edit[SIDE], edit[column])
            count = whole(census[edit[STOP], bucket])
            census[edit[STOP], bucket] = count + step
            change += entropy[count + step] - entropy[count]
    return change


@portable
def _adopt(mother: Mother, edits: Array) -> None:
    for edit in edits:
        mother.links[edit[STOP], edit[SIDE]] = edit[NEW]
    previous, stop = mother.links[0, BEFORE], np.uint32(0)
    for place in range(len(mother.order)):
        mother.order[place], mother.place[stop] = stop, place
        previous, stop = stop, np.uint32(mother.links[stop, 0] ^ mother.links[stop, 1] ^ previous)


@portable
def _merit(population: Population, symmetric: bool, child: Child, gain: float) -> float:
    """Length gained for each unit of variety lost, which keeps a population from settling early."""
    edits = child.edits[: child.counts[EDITS]]
    loss = -_recount(population, symmetric, edits, whole(1))
    _recount(population, symmetric, edits, whole(-1))
    return gain / max(loss, 1e-6)


@kernel
def _best_child(
    metric: Metric, graph: Graph, population: Population, how: Mating, mother: Mother, brood: Brood
) -> tuple[float, int]:
    """Try each cycle's child, and keep the best one's edits. Returns its gain and their count."""
    cycles, child, best_merit, best = brood.cycles, brood.child, 0.0, (0.0, whole(0))
    for index in range(brood.size):
        cycle = cycles.stops[cycles.starts[index] : cycles.starts[index + 1]]
        gain = -make_child(metric, graph, mother, cycle, child)
        unmake(mother.links, child)
        if gain > how.least_gain:
            merit = gain if how.greedy else _merit(population, metric.symmetric, child, gain)
            if merit > best_merit:
                best_merit, best = merit, (gain, child.counts[EDITS])
                for edit in range(child.counts[EDITS]):
                    for column in range(4):
                        brood.chosen[edit, column] = child.edits[edit, column]
    return best


@kernel
def evolve(
    metric: Metric, graph: Graph, population: Population, how: Mating, key: Real, moves: int
) -> int:
    """Mate for about `moves` moves, or until out of patience. Returns the moves made."""
    (size, n), ring, counts = population.orders.shape, population.ring, population.counts
    cycles, child, made = new_cycles(n), new_child(n), 0
    chosen = np.empty_like(child.edits)
    while made + child.counts[SCANNED] < moves and counts[BARREN] < how.patience:
        turn, mating = counts[MATINGS] % size, subkey(key, counts[MATINGS])
        for place in range(size - 1 if turn == 0 else 0, 0, -1):
            other = below(subkey(mating, 0), place, place + 1)
            ring[place], ring[other] = ring[other], ring[place]
        row, father = ring[turn], population.links[ring[(turn + 1) % size]]
        mother = Mother(population.links[row], population.orders[row], population.places[row])
        found = find_cycles(
            mother.links, father, metric.symmetric, mating, whole(_CHILDREN), cycles
        )
        gain, edits = _best_child(
            metric, graph, population, how, mother, Brood(found, cycles, child, chosen)
        )
        counts[MATINGS], counts[BARREN] = counts[MATINGS] + 1, 0 if edits else counts[BARREN] + 1
        made += 4 + n // 16
        if edits:
            _recount(population, metric.symmetric, chosen[:edits], whole(1))
            _adopt(mother, chosen[:edits])
            population.lengths[row] -= gain
            made += n // 8
    return whole(made + child.counts[SCANNED])
