"""Turns traces into what the gain predictor learns from: a state, and a later round's
gain."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.prediction.gain_predictor import DECAY, predictor_features, predictor_input
from apportion_training.traces import Trace

_STATES = 4  # The engine decides after at most two rounds. A third state teaches as much again.
_WIDEST = 1.5  # A round counts by its width in log(samples), up to this.


class Examples(NamedTuple):
    inputs: Array
    rates: Floats
    """The relative gain for each unit of log(samples), times samples ** DECAY."""
    weights: Floats
    methods: Array
    instances: Array

    def where(self, rows: Array) -> Examples:
        return Examples(*(column[rows] for column in self))


def examples_of(traces: Sequence[Trace]) -> Examples:
    parts = (part for trace in traces for part in _examples(trace))
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    return examples.where(np.isfinite(examples.rates))


def _examples(trace: Trace) -> Iterator[Examples]:
    samples, best = trace.totals()
    before, after = samples[:, :-1], samples[:, 1:]
    rates = -np.diff(best) / trace.scale[:, None] * DECAY / (before**-DECAY - after**-DECAY)
    middles, weights = np.sqrt(before * after), np.minimum(np.log(after / before), _WIDEST)
    for state, stats in enumerate(trace.history[: min(_STATES, len(trace.history) - 1)]):
        later = np.s_[:, max(state - 1, 0) :]
        yield Examples(
            predictor_input(predictor_features(stats, trace.method), middles[later]),
            rates[later].ravel(),
            weights[later].ravel(),
            np.full(rates[later].size, trace.method),
            np.repeat(trace.instances, rates[later].shape[1]),
        )
