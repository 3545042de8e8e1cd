"""Cuts a round's shares into chains, which run side by side."""

from dataclasses import dataclass

import numpy as np

from apportion.places import Floats
from apportion_server.allocator import Counts, whole_shares

_LANES = 8  # Without a time limit, chains may not depend on the real number of workers.
_FEWEST_CHAIN_SAMPLES = 200
# A piece below this share of its instance's time, or of a lane, is not worth a chain.
_SLIVER = 0.15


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

    A chain gets a share of the time left, not a duration, so all that follow share a delay. The
    longest go last, where a delay cannot be passed on, since it hurts them least.
    """
    bounds = (np.concatenate([[0], np.cumsum(weights)]) * lanes / weights.sum()).tolist()
    laid: list[list[tuple[float, int, int, int]]] = [[] for _ in range(lanes)]
    for i in np.flatnonzero(samples).tolist():
        low, high = bounds[i], bounds[i + 1]
        spans = range(min(int(low), lanes - 1), min(int(high) + 1, lanes))
        pieces = {lane: min(high - lane, 1) - max(low - lane, 0) for lane in spans}
        pieces = {lane: x for lane, x in pieces.items() if x >= _SLIVER * min(high - low, 1)}
        shares = [samples[i]]
        if len(pieces) > 1:
            shares = list(whole_shares(samples[i], np.array([*pieces.values()])))
        for number, ((lane, width), share) in enumerate(zip(pieces.items(), shares, strict=True)):
            laid[lane] += [(width, i, number, int(share))] if share else []
    timed: list[tuple[float, Chain]] = []
    for pieces_of_lane in laid:
        start, whole = 0.0, sum(width for width, *_ in pieces_of_lane)
        for width, i, number, share in sorted(pieces_of_lane):
            time_share = span * width / max(whole - span * start, span * width)
            timed.append((start / whole, Chain(i, number, share, time_share)))
            start += width
    return [chain for _, chain in sorted(timed, key=lambda pair: pair[0])]
