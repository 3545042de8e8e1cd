"""Finishes a model with what needs the graph: each stop's neighbours, and the usual sizes.

With time windows, a near stop is one that can be served just before or after (Vidal et al., 2013).
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import IndexTable, Integers, Reals
from apportion_models.declared import inlined, jittable
from apportion_models.jit import kernel
from apportion_models.routing.fleet.model import FleetModel, Scale, Stops
from apportion_models.routing.metric import distance
from apportion_models.routing.neighbours import Graph, K, W, insert_sorted
from apportion_models.routing.vectors import copy_into


class ProximityParams(NamedTuple):
    waiting: float = 0.2
    lateness: float = 1.0
    """What a unit of each counts, beside one of driving time."""
    most_compared: int = 700
    """With more stops, only neighbours' neighbours are compared,"""
    rounds: int = 2
    """so many times over."""
    links: int = 3
    """Of the graph's own neighbours are kept, since they lead out of a crowded place."""
    scale_neighbours: int = 6
    """A usual leg is the mean way to this many."""
    least_leg: float = 0.1
    """Of the leg that stops would have if they were spread evenly."""


PARAMS = ProximityParams()
_MASK_BITS = 63


@inlined
def _misfit(stops: Stops, first: int, second: int, travel: float) -> float:
    a, b = stops[first], stops[second]
    wait = max(b.opens - travel - a.service - a.closes, 0.0)
    late = max(a.opens + a.service + travel - b.closes, 0.0)
    return float(PARAMS.waiting * wait + PARAMS.lateness * late)


@jittable
def _masks(model: FleetModel) -> Integers:
    """Two groups whose masks share no bit share no vehicle."""
    masks = np.zeros(len(model.allowed), np.int64)
    for group in range(len(masks)):
        for kind in range(len(model.kinds)):
            masks[group] |= np.int64(model.allowed[group, kind]) << kind % _MASK_BITS
    return masks


@jittable
def _find_nearest(
    model: FleetModel,
    near: IndexTable,
    found: IndexTable,
    first: int,
    time_per_length: float,
    legs: Reals,
) -> None:
    """For the stops from `first` on: among `near` and theirs, or all if it has no row for them. A
    stop of a variation is near no other's. `legs` gets each one's usual length."""
    stops, n, masks, metric = model.stops, len(model.stops), _masks(model), model.metric
    seen, lengths = np.zeros(n, np.int64), np.empty(W)
    for i in range(first, len(found)):
        lengths[:], seen[i], seen[0], row = np.inf, i, i, found[i]
        is_all = i >= len(near) or len(near) <= PARAMS.most_compared
        count = n if stops[i].variation else len(near)
        for index in range(count if is_all else W * (W + 1)):
            if is_all:
                j = index + i - (count if index + i >= count else 0)
            else:
                j = near[i if index < W else near[i, index // W - 1], index % W]
            is_foreign = stops[j].variation and stops[j].variation != stops[i].variation
            if seen[j] == i or is_foreign or not masks[stops[i].group] & masks[stops[j].group]:
                continue
            seen[j], length = i, distance(metric, stops[i].place, stops[j].place)
            if length < lengths[-1] and model.uses.time:
                travel = length * time_per_length
                length += (
                    min(_misfit(stops, i, j, travel), _misfit(stops, j, i, travel))
                    / time_per_length
                )
            if length < lengths[-1]:
                insert_sorted(row, lengths, W - 1, j, length)
        for k in range(PARAMS.scale_neighbours if i < len(legs) else 0):
            usual = legs[i] * (k > 0)
            legs[i] = (
                usual + (lengths[k] - usual) / (k + 1) if lengths[k] < metric.no_road else usual
            )


@jittable
def _neighbours(
    model: FleetModel, near: IndexTable, time_per_length: float, legs: Reals
) -> IndexTable:
    neighbours, known = near, len(near)
    if model.uses.time or model.uses.skills:
        for _ in range(1 if known <= PARAMS.most_compared else PARAMS.rounds):
            earlier, neighbours = neighbours, np.zeros((known, W), np.uint32)
            _find_nearest(model, earlier, neighbours, 1, time_per_length, legs)
        for stop in range(known):
            for link in range(1, 1 + PARAMS.links):
                neighbours[stop, W - link] = near[stop, K - link]
    if known == len(model.stops):
        return neighbours
    longer = np.zeros((len(model.stops), W), np.uint32)
    for stop in range(known):
        copy_into(longer[stop], neighbours[stop])
    _find_nearest(model, neighbours, longer, known, time_per_length, legs)
    return longer


@kernel
def with_neighbours(model: FleetModel, graph: Graph, time_per_length: float) -> FleetModel:
    """The graph is empty if there was no time for one, and lacks the stops of variations. The
    model's `scale` is as yet in lengths."""
    (near, _, legs, projection), stops, scale = graph, model.stops, model.scale
    for stop in range(len(projection)):
        stops[stop].x, stops[stop].y = projection[stop, 0], projection[stop, 1]
    legs, neighbours = legs.copy(), np.empty((len(stops), 0), np.uint32)
    if len(near):
        neighbours = _neighbours(model, near, time_per_length, legs)
    leg = remoteness = 0.0
    for stop in range(1, len(stops)):
        leg += legs[stop] / (len(legs) - 1) if stop < len(legs) else 0.0
        remoteness += stops[stop].remoteness / (len(stops) - 1)
    leg = max(leg, PARAMS.least_leg * remoteness / len(stops)) or 1.0
    ceiling = 2.0 ** math.ceil(math.log2(max(scale.ceiling, leg * scale.length)))
    usual = Scale(
        leg * scale.length, scale.trip, scale.length / time_per_length, scale.length, ceiling
    )
    return FleetModel(model.metric, model.durations, neighbours, *model[3:-1], usual)
