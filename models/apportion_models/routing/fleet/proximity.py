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
def _nearest(
    model: FleetModel, near: IndexTable, time_per_length: float, legs: Reals
) -> IndexTable:
    """Among all stops, or `near` and theirs. `legs` gets each one's usual length."""
    stops, n, masks, metric = model.stops, len(model.stops), _masks(model), model.metric
    found, seen, lengths = np.zeros((n, W), np.uint32), np.zeros(n, np.int64), np.empty(W)
    is_all = n <= PARAMS.most_compared
    for i in range(1, n):
        lengths[:], seen[i], seen[0], row = np.inf, i, i, found[i]
        for index in range(n if is_all else W * (W + 1)):
            j = index if is_all else near[i if index < W else near[i, index // W - 1], index % W]
            j = (j + i) % n if is_all else j
            if seen[j] == i or not masks[stops[i].group] & masks[stops[j].group]:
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
        legs[i] = 0.0
        for k in range(PARAMS.scale_neighbours):
            legs[i] += (lengths[k] - legs[i]) / (k + 1) if lengths[k] < metric.no_road else 0.0
    return found


@kernel
def with_neighbours(model: FleetModel, graph: Graph, time_per_length: float) -> FleetModel:
    """The graph is empty if there was no time for one. The model's `scale`
    is as yet in lengths."""
    (near, _, legs, projection), stops, scale = graph, model.stops, model.scale
    neighbours = near
    for stop in range(len(projection)):
        stops[stop].x, stops[stop].y = projection[stop, 0], projection[stop, 1]
    if not len(near):
        neighbours = np.empty((len(stops), 0), np.uint32)
    elif model.uses.time or model.uses.skills:
        legs = legs.copy()
        for _ in range(1 if len(stops) <= PARAMS.most_compared else PARAMS.rounds):
            neighbours = _nearest(model, neighbours, time_per_length, legs)
        for stop in range(len(stops)):
            for link in range(1, 1 + PARAMS.links):
                neighbours[stop, W - link] = near[stop, K - link]
    leg = remoteness = 0.0
    for stop in range(1, len(stops)):
        leg += legs[stop] / (len(stops) - 1) if len(legs) else 0.0
        remoteness += stops[stop].remoteness / (len(stops) - 1)
    leg = max(leg, PARAMS.least_leg * remoteness / len(stops)) or 1.0
    ceiling = 2.0 ** math.ceil(math.log2(max(scale.ceiling, leg * scale.length)))
    usual = Scale(
        leg * scale.length, scale.trip, scale.length / time_per_length, scale.length, ceiling
    )
    return FleetModel(model.metric, model.durations, neighbours, *model[3:-1], usual)
