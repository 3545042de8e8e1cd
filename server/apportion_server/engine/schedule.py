"""Cuts a round's samples into tasks. An instance with much of the work is split into chains, which
run side by side, and small instances of one block share a task."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apportion.places import Floats
from apportion_models.jit import Array
from apportion_server.allocation.rule import Counts, whole_shares
from apportion_server.engine.blocks import runs


@dataclass(frozen=True)
class ScheduleParams:
    lanes: int = 8
    """Without a time limit, the most chains of an instance. It may not depend on the workers."""
    fewest_chain_samples: int = 200
    tasks: int = 32
    """A task of several instances has at most this part of a round, so that workers end
    together."""
    sliver: float = 0.15
    """A piece below this share of its instance's time, or of a lane, is not worth a chain."""


PARAMS = ScheduleParams()


class Portion(NamedTuple):
    """What one task is to do. The arrays have an entry for each of its chains."""

    jobs: Array
    chains: Array
    """Their numbers among their instances' own."""
    samples: Array
    weights: Floats
    """In proportion to which they share the task's time."""
    time_share: float = 1.0
    """Of the time that is left when the task starts."""


class BlockOrder(NamedTuple):
    jobs: Array
    """Block by block."""
    block_of: Array
    """For each job."""


def unsplit(jobs: Array, samples: Counts, effort: Floats, blocks: BlockOrder) -> list[Portion]:
    """One chain for each of `jobs`, which are in the blocks' order. The longest tasks go first."""
    if not len(jobs):
        return []
    work = effort[jobs]
    parts = (work.cumsum() - work / 2) * (PARAMS.tasks / (effort.sum() or 1)) // 1
    portions = [
        Portion(some, np.zeros_like(some), samples[some], effort[some] + 1e-12)
        for some in runs(jobs, blocks.block_of[jobs], parts)
    ]
    return sorted(portions, key=_shortness)


def by_samples(
    samples: Counts, sizes: Floats, blocks: BlockOrder, can_split: Callable[[int], bool]
) -> list[Portion]:
    effort = samples * sizes
    if samples.max() < 2 * PARAMS.fewest_chain_samples:
        return unsplit(blocks.jobs[samples[blocks.jobs] > 0], samples, effort, blocks)
    most = PARAMS.lanes * effort // max(effort.sum(), 1)
    counts = np.minimum(most, samples // PARAMS.fewest_chain_samples)
    counts = 2 ** np.log2(np.maximum(counts, 1)).astype(np.int64)
    counts[[job for job in np.flatnonzero(counts > 1).tolist() if not can_split(job)]] = 1
    portions = unsplit(
        blocks.jobs[((counts == 1) & (samples > 0))[blocks.jobs]], samples, effort, blocks
    )
    for job in np.flatnonzero(counts > 1).tolist():
        count, weight = counts[job], effort[[job]] / counts[job]
        portions += [
            Portion(np.array([job]), np.array([chain]), (samples[[job]] + chain) // count, weight)
            for chain in range(count)
        ]
    return sorted(portions, key=_shortness)


def _shortness(portion: Portion) -> float:
    return -float(portion.weights.sum())


def by_time(
    samples: Counts, weights: Floats, blocks: BlockOrder, lanes: int, span: float
) -> list[Portion]:
    """Lay the instances end to end (McNaughton's rule) on lanes that last `span` of the time.

    A task gets a share of the time left, not a duration, so all that follow share a delay. Those
    with the longest chains go last, where a delay cannot be passed on, since it hurts them least.
    """
    timed: list[tuple[float, Portion]] = []
    for pieces in _lanes(blocks.jobs[samples[blocks.jobs] > 0], samples, weights, lanes):
        start, whole = 0.0, float(pieces.weights.sum())
        places = runs(np.arange(len(pieces.jobs)), blocks.block_of[pieces.jobs])
        for some in sorted(places, key=lambda each: pieces.weights[each].max()):
            width = float(pieces.weights[some].sum())
            time_share = span * width / max(whole - span * start, span * width)
            columns = pieces.jobs[some], pieces.chains[some], pieces.samples[some]
            timed.append((start / whole, Portion(*columns, pieces.weights[some], time_share)))
            start += width
    return [portion for _, portion in sorted(timed, key=lambda pair: pair[0])]


def _lanes(jobs: Array, samples: Counts, weights: Floats, count: int) -> Iterator[Portion]:
    """All of each lane's chains, weighted by their shares of it."""
    bounds = np.append(0, weights[jobs].cumsum()) * (count / weights[jobs].sum())
    firsts = np.minimum(bounds[:-1].astype(np.int64), count - 1)
    spans = np.minimum(bounds[1:].astype(np.int64), count - 1) - firsts + 1
    owners = np.arange(len(jobs)).repeat(spans)
    lanes = firsts[owners] + _counting(owners)
    low, high = bounds[owners], bounds[owners + 1]
    widths = np.minimum(high - lanes, 1) - np.maximum(low - lanes, 0)
    kept = widths >= PARAMS.sliver * np.minimum(high - low, 1)
    owners, lanes, widths = owners[kept], lanes[kept], np.maximum(widths[kept], 1e-12)
    chains, shares = _counting(owners), samples[jobs[owners]]
    for owner in owners[chains == 1].tolist():
        shares[owners == owner] = whole_shares(samples[jobs[owner]], widths[owners == owner])
    for some in runs(np.flatnonzero(shares), lanes[shares > 0]):
        yield Portion(jobs[owners[some]], chains[some], shares[some], widths[some])


def _counting(labels: Array) -> Array:
    """Each entry's place among those with its label. The labels ascend."""
    return np.asarray(np.arange(len(labels)) - labels.searchsorted(labels))
