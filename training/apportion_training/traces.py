"""Records what more samples gain, by spending them in rounds as the engine does."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.bundle import Encoder
from apportion_models.catalogue import PROBLEMS
from apportion_models.gain import MOST_SAMPLES, MOST_STOPS
from apportion_models.kernels.jit import Array
from apportion_models.ledger import Ledger
from apportion_models.problem import Work
from apportion_training.generators import Source, random_batch
from apportion_training.maps import log_uniform

_SIZES, _USUAL_SIZES, _USUAL_SHARE = (13, MOST_STOPS), (13, 500), 0.7
_FIRST_SAMPLES, _GROWTH, _LEAP, _LEAP_SHARE = (4, 32), (2, 4), (4, 40), 0.25
SHORTEST_HORIZON, _MOST_WORK = 250, 1_500_000  # The second is samples times stops.
_SAMPLING_SHARE = 0.4  # Of the instances. What rollouts alone gain is less noisy.
_STREAM = 2**32  # Training steps count up from zero, and never draw these instances.


class Trace(NamedTuple):
    """The same rows after each round, beginning with a blank ledger."""

    method: Method
    instances: Array
    """Rows of one instance are never split between fitting and checking."""
    ledgers: Sequence[Ledger]
    scale: Floats
    """What a gain is relative to."""

    def totals(self) -> tuple[Floats, Floats]:
        """The samples spent, and the best cost, by row and round."""
        samples, best = np.array(
            [(each.samples, each.best) for each in self.ledgers[1:]]
        ).T.swapaxes(0, 1)
        return samples, best


def record(
    source: Source,
    encoder: Encoder,
    count: int,
    seed: int,
    workers: int,
    report: Callable[[float], None],
) -> list[Trace]:
    streams, traces = np.random.default_rng([seed, _STREAM]).spawn(count), []
    with ThreadPoolExecutor(workers) as pool:
        followed = pool.map(partial(_follow, source, encoder), range(count), streams)
        for done, some in enumerate(followed, 1):
            traces += some
            report(done / count)
    return traces


def round_totals(rng: np.random.Generator, horizon: float) -> list[int]:
    """The samples spent by the end of each round. A large budget leaps after its probe."""
    totals = [log_uniform(rng, *_FIRST_SAMPLES)]
    if rng.random() < _LEAP_SHARE:
        totals.append(min(totals[0] * log_uniform(rng, *_LEAP), horizon / 2))
    while totals[-1] * 1.5 < horizon:
        totals.append(min(totals[-1] * log_uniform(rng, *_GROWTH), horizon))
    return [*map(round, totals)]


def _follow(source: Source, encoder: Encoder, number: int, rng: np.random.Generator) -> list[Trace]:
    sizes = _USUAL_SIZES if rng.random() < _USUAL_SHARE else _SIZES
    (instance,) = random_batch(source, rng, 1, sizes)
    kind, traces = PROBLEMS[instance.problem], []
    prepared, stops = kind.prepare(instance, encoder), kind.size(instance)
    for method in Method if number * _SAMPLING_SHARE % 1 < _SAMPLING_SHARE else [Method.SEARCH]:
        horizon = min(SHORTEST_HORIZON / (1 - rng.random()), MOST_SAMPLES, _MOST_WORK / stops)
        ledgers, progress = [Ledger.blank(np.array([float(stops)]))], None
        for samples in np.diff([0, *round_totals(rng, max(horizon, SHORTEST_HORIZON))]):
            work = Work(method, int(rng.integers(2**62)), int(samples), probe=True)
            outcome = kind.spend(prepared, progress, work)
            progress = outcome.progress
            best = np.array([progress.cost if progress.feasible else np.nan])
            ledgers.append(ledgers[-1].after_work(np.array([samples]), best, [outcome.evidence]))
        traces.append(Trace(method, np.array([number]), ledgers, ledgers[-1].scale))
    return traces
