"""Records what more samples gain, by spending them as the engine does."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.bundle import Encoder
from apportion_models.catalogue import PROBLEMS
from apportion_models.gain import FLOOR, HORIZON, predictor_input
from apportion_models.problem import Work
from apportion_server.allocator import FEWEST_PROBE_SAMPLES, MOST_PROBE_SAMPLES
from apportion_training.generators import Source, random_batch

METHODS = tuple(Method)
MIDWAY = 10
"""A multiple of the probe between the floor and the horizon, which gives the curve its shape."""
_SIZES = (15, 1000)
_STREAM = 2**32  # Training steps count up from zero, and never draw these instances.


class Traces(NamedTuple):
    """One row for each instance and method."""

    features: Floats
    methods: Floats
    midway_gains: Floats  # Relative, from the floor.
    gains: Floats  # The same, at the horizon.


Row = tuple[Floats, Method, float, float]


def record(
    source: Source,
    encoder: Encoder,
    count: int,
    seed: int,
    workers: int,
    report: Callable[[float], None],
) -> Traces:
    streams, rows = np.random.default_rng([seed, _STREAM]).spawn(count), []
    with ThreadPoolExecutor(workers) as pool:
        for done, trace in enumerate(pool.map(partial(_trace, source, encoder), streams), 1):
            rows += trace
            report(done / count)
    return Traces(*(np.array(column) for column in zip(*rows, strict=True)))


def _trace(source: Source, encoder: Encoder, rng: np.random.Generator) -> list[Row]:
    (instance,) = random_batch(source, rng, 1, _SIZES)
    kind, rows = PROBLEMS[instance.problem], []
    prepared, stops = kind.prepare(instance, encoder), np.array([kind.size(instance)])
    size = min(int(rng.integers(FEWEST_PROBE_SAMPLES, 2 * MOST_PROBE_SAMPLES)), MOST_PROBE_SAMPLES)
    for method in METHODS:
        key, never = int(rng.integers(2**62)), threading.Event()
        probe = kind.spend(prepared, None, Work(method, key, size, probe=True), never)
        floor, midway, horizon = (
            kind.spend(
                prepared, probe.progress, Work(method, key + times, size * (times - 1)), never
            ).progress.cost
            for times in (FLOOR, MIDWAY, HORIZON)
        )
        assert probe.probe_costs is not None
        features = predictor_input(probe.probe_costs[None], stops, np.array([size]), method)[0]
        scale = max(abs(floor), abs(horizon)) or 1.0
        rows.append((features, method, (floor - midway) / scale, (floor - horizon) / scale))
    return rows
