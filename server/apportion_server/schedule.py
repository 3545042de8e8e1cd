"""Cuts a round's shares into chains, which run side by side."""

from dataclasses import dataclass

import numpy as np

from apportion.places import Floats
from apportion_server.allocator import Counts, whole_shares

_LANES = 8  # Without a time limit, chains may not depend on the real number of workers.
_FEWEST_CHAIN_SAMPLES = 200
_SLIVER = (
    0.15  # A piece below this share of its instance's time, or of a lane, is not worth a chain.
)


@dataclass(frozen=True)
class Chain:
    instance: int
    """An index into the round's shares."""
    number: int
    samples: int
    time_share: float = 1.0
    """Of the time that is left when the chain starts."""


def by_samples(samples: Counts, sizes: Floats) -> list[Chain]:
    """Only an instance with a large part of the work is split. The longest chains go first."""
    effort = samples * sizes
    counts = np.minimum(_LANES * effort // max(effort.sum(), 1), samples // _FEWEST_CHAIN_SAMPLES)
    counts = 2 ** np.log2(np.maximum(counts, 1)).astype(np.int64)
    return [
        Chain(i, number, (int(samples[i]) + number) // int(counts[i]))
        for i in np.argsort(-effort / counts, kind="stable").tolist()
        for number in range(counts[i] if samples[i] else 0)
    ]


def by_time(samples: Counts, weights: Floats, lanes: int, span: float) -> list[Chain]:
    """Lay the instances end to end (McNaughton's rule) on lanes that last `span` of the time.

    A chain gets a share of the time left, not a duration, so all that follow share a delay.
    """
    bounds = (np.concatenate([[0], np.cumsum(weights)]) * lanes / weights.sum()).tolist()
    timed: list[tuple[float, Chain]] = []
    for i in np.flatnonzero(samples).tolist():
        low, high = bounds[i], bounds[i + 1]
        pieces = [
            (max(low - lane, 0), min(high - lane, 1))
            for lane in range(min(int(low), lanes - 1), min(int(high) + 1, lanes))
        ]
        pieces = [(a, b) for a, b in pieces if b - a >= _SLIVER * min(high - low, 1)]
        shares = [samples[i]]
        if len(pieces) > 1:
            shares = list(whole_shares(samples[i], np.array([b - a for a, b in pieces])))
        timed += [
            (a, Chain(i, number, int(share), span * (b - a) / (1 - span * a)))
            for number, ((a, b), share) in enumerate(zip(pieces, shares, strict=True))
            if share
        ]
    return [chain for _, chain in sorted(timed, key=lambda pair: pair[0])]
