"""A population of tours, each replaced in turn by its best child, with the entropy-preserving
selection of Nagata and Kobayashi (2013)."""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import CountTable, IndexTable, IndexTables, Integers, Key, Reals
from apportion_models.jit import Array, Real, inner, kernel, portable, whole
from apportion_models.routing.evaluation import route_length
from apportion_models.routing.metric import Metric
from apportion_models.routing.neighbours import Graph
from apportion_models.routing.tsp.ab_cycles import AFTER, BEFORE, Cycles, find_cycles, new_cycles
from apportion_models.routing.tsp.edge_assembly import (
    EDITS,
    NEW,
    OLD,
    SCANNED,
    SIDE,
    STOP,
    Child,
    Parent,
    make_child,
    new_child,
    undo_child,
)
from apportion_models.splitmix import below, subkey

CROSSOVERS, STALLED = range(2)
_CHILDREN = 20  # Tried in each crossover.
_BUCKETS = 64  # A stop's links are counted by a hash of the other end; a rare clash does no harm.


class Population(NamedTuple):
    orders: IndexTable  # [p, n]
    places: IndexTable  # [p, n]
    links: IndexTables  # [p, n, 2]
    lengths: Reals  # [p]
    edge_counts: CountTable  # [n, _BUCKETS], the tours that have each link
    entropy: Reals  # [p + 1], of a link by its count
    ring: Integers  # [p], this generation's order of parents
    counts: Integers  # [2]: crossovers, and those since the last that gave a better child


class CrossoverParams(NamedTuple):
    least_gain: float
    greedy: bool  # Choose the shortest child, whatever variety it costs.
    patience: int  # Stop after this many crossovers in a row with no better child.


class Offspring(NamedTuple):
    size: int
    cycles: Cycles
    child: Child
    chosen: Array  # The best child's edits.


@portable
def _bucket(symmetric: bool, side: Real, other: Real) -> Real:
    return (whole(other) * 40503 >> 4) + (0 if symmetric else 29 * whole(side)) & _BUCKETS - 1


@kernel
def new_population(metric: Metric, tours: IndexTable) -> Population:
    size, n = tours.shape
    places, links = np.empty((size, n), np.uint32), np.empty((size, n, 2), np.uint32)
    edge_counts, lengths = np.zeros((n, _BUCKETS), np.uint16), np.empty(size)
    for member in range(size):
        lengths[member], previous = route_length(metric, tours[member]), tours[member, -1]
        for place in range(n):
            stop = tours[member, place]
            places[member, stop] = place
            links[member, stop, BEFORE], links[member, previous, AFTER] = previous, stop
            edge_counts[stop, _bucket(metric.symmetric, BEFORE, previous)] += 1
            edge_counts[previous, _bucket(metric.symmetric, AFTER, stop)] += 1
            previous = stop
    entropy = np.zeros(2 * size + 8)
    for count in range(1, len(entropy)):
        entropy[count] = -count / size * math.log(count / size)
    ring, counts = np.arange(size), np.zeros(2, np.int64)
    return Population(tours, places, links, lengths, edge_counts, entropy, ring, counts)


@portable
def _recount(population: Population, symmetric: bool, edits: Array, sign: int) -> float:
    """Enter edits in the counts, or with `sign` -1 take them out. Returns the entropy
    gained."""
    edge_counts, entropy, change = population.edge_counts, population.entropy, 0.0
    for index in range(len(edits)):
        edit = edits[index if sign > 0 else len(edits) - 1 - index]
        for column, step in ((OLD, -sign), (NEW, sign)):
            bucket = _bucket(symmetric, edit[SIDE], edit[column])
            count = whole(edge_counts[edit[STOP], bucket])
            edge_counts[edit[STOP], bucket] = count + step
            change += entropy[count + step] - entropy[count]
    return change


@portable
def _adopt(parent_a: Parent, edits: Array) -> None:
    for edit in edits:
        parent_a.links[edit[STOP], edit[SIDE]] = edit[NEW]
    previous, stop = parent_a.links[0, BEFORE], np.uint32(0)
    for place in range(len(parent_a.order)):
        parent_a.order[place], parent_a.place[stop] = stop, place
        previous, stop = (
            stop,
            np.uint32(parent_a.links[stop, 0] ^ parent_a.links[stop, 1] ^ previous),
        )


@portable
def _merit(population: Population, symmetric: bool, child: Child, gain: float) -> float:
    """Length gained for each unit of variety lost, which keeps a population from settling early."""
    edits = child.edits[: child.counts[EDITS]]
    loss = -_recount(population, symmetric, edits, whole(1))
    _recount(population, symmetric, edits, whole(-1))
    return gain / max(loss, 1e-6)


@inner
def _best_child(
    metric: Metric,
    graph: Graph,
    population: Population,
    how: CrossoverParams,
    parent_a: Parent,
    offspring: Offspring,
) -> tuple[float, int]:
    """Try each cycle's child, and keep the best one's edits. Returns its gain and their count."""
    cycles, child, best_merit, best = offspring.cycles, offspring.child, 0.0, (0.0, whole(0))
    for index in range(offspring.size):
        cycle = cycles.stops[cycles.starts[index] : cycles.starts[index + 1]]
        gain = -make_child(metric, graph, parent_a, cycle, child)
        undo_child(parent_a.links, child)
        if gain > how.least_gain:
            merit = gain if how.greedy else _merit(population, metric.symmetric, child, gain)
            if merit > best_merit:
                best_merit, best = merit, (gain, child.counts[EDITS])
                for edit in range(child.counts[EDITS]):
                    for column in range(4):
                        offspring.chosen[edit, column] = child.edits[edit, column]
    return best


@kernel
def evolve(
    metric: Metric,
    graph: Graph,
    population: Population,
    how: CrossoverParams,
    key: Key,
    moves: int,
) -> int:
    """Recombine for about `moves` moves, or until out of patience. Returns the moves made."""
    (size, n), ring, counts = population.orders.shape, population.ring, population.counts
    cycles, child, made = new_cycles(n), new_child(n), 0
    chosen = np.empty_like(child.edits)
    while made + child.counts[SCANNED] < moves and counts[STALLED] < how.patience:
        turn, crossover = counts[CROSSOVERS] % size, subkey(key, counts[CROSSOVERS])
        for place in range(size - 1 if turn == 0 else 0, 0, -1):
            other = below(subkey(crossover, 0), place, place + 1)
            ring[place], ring[other] = ring[other], ring[place]
        row, parent_b = ring[turn], population.links[ring[(turn + 1) % size]]
        parent_a = Parent(population.links[row], population.orders[row], population.places[row])
        found = find_cycles(
            parent_a.links, parent_b, metric.symmetric, crossover, whole(_CHILDREN), cycles
        )
        gain, edits = _best_child(
            metric, graph, population, how, parent_a, Offspring(found, cycles, child, chosen)
        )
        counts[CROSSOVERS], counts[STALLED] = (
            counts[CROSSOVERS] + 1,
            0 if edits else counts[STALLED] + 1,
        )
        made += 4 + n // 16
        if edits:
            _recount(population, metric.symmetric, chosen[:edits], whole(1))
            _adopt(parent_a, chosen[:edits])
            population.lengths[row] -= gain
            made += n // 8
    return whole(made + child.counts[SCANNED])
