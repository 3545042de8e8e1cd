"""Records what more samples gain, by spending them in rounds as the engine does."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.budgets import Budgets
from apportion_models.jit import Array
from apportion_models.prediction.gain_predictor import MOST_SAMPLES, MOST_STOPS
from apportion_models.prediction.sample_stats import SampleStats
from apportion_models.registry import PROBLEMS, size_of
from apportion_training.sources import Source, log_uniform, random_batch


@dataclass(frozen=True)
class TraceParams:
    """A pair is a range, from which a value is drawn log-uniformly."""

    sizes: tuple[int, int] = (13, MOST_STOPS)
    usual_sizes: tuple[int, int] = (13, 500)
    usual_share: float = 0.7
    """Of the instances, that have the usual sizes."""
    first_samples: tuple[int, int] = (4, 32)
    """Of the first round."""
    growth: tuple[int, int] = (2, 4)
    """Of the samples spent, from one round to the next."""
    leap: tuple[int, int] = (4, 40)
    """The same after the probe of a large budget."""
    leap_share: float = 0.25
    """Of the traces, that leap."""
    shortest_horizon: int = 250
    """The fewest samples of a whole trace."""
    most_work: int = 1_500_000
    """Its samples times its stops."""
    sampling_share: float = 0.4
    """Of the instances, that the two sampling methods are traced on too. What rollouts alone gain
    is less noisy."""


TRACES = TraceParams()
_STREAM = 2**32  # Training steps count up from zero, and never draw these instances.


class Trace(NamedTuple):
    """The same rows after each round, beginning with blank statistics."""

    method: Method
    instances: Array
    """Rows of one instance are never split between fitting and checking."""
    history: Sequence[SampleStats]
    scale: Floats
    """What a gain is relative to."""

    def totals(self) -> tuple[Floats, Floats]:
        """The samples spent, and the best cost, by row and round."""
        samples, best = np.array(
            [(each.samples, each.best) for each in self.history[1:]]
        ).T.swapaxes(0, 1)
        return samples, best


def record(
    source: Source,
    policy: Any,
    count: int,
    seed: int,
    workers: int,
    report: Callable[[float], None],
) -> list[Trace]:
    return follow_all(partial(_follow, source, policy), count, [seed, _STREAM], workers, report)


def follow_all[Seen](
    follow: Callable[[int, np.random.Generator], list[Seen]],
    count: int,
    seed: list[int],
    workers: int,
    report: Callable[[float], None],
) -> list[Seen]:
    """What is seen of `count` instances, each with its number and its own random numbers."""
    streams, seen = np.random.default_rng(seed).spawn(count), []
    with ThreadPoolExecutor(workers) as pool:
        for done, some in enumerate(pool.map(follow, range(count), streams), 1):
            seen += some
            report(done / count)
    return seen


def round_totals(rng: np.random.Generator, horizon: float) -> list[int]:
    """The samples spent by the end of each round. A large budget leaps after its probe."""
    totals = [log_uniform(rng, *TRACES.first_samples)]
    if rng.random() < TRACES.leap_share:
        totals.append(min(totals[0] * log_uniform(rng, *TRACES.leap), horizon / 2))
    while totals[-1] * 1.5 < horizon:
        totals.append(min(totals[-1] * log_uniform(rng, *TRACES.growth), horizon))
    return [*map(round, totals)]


def _follow(source: Source, policy: Any, number: int, rng: np.random.Generator) -> list[Trace]:
    sizes = TRACES.usual_sizes if rng.random() < TRACES.usual_share else TRACES.sizes
    (instance,) = random_batch(source, rng, 1, sizes)
    problem, traces = PROBLEMS[instance.problem], []
    data, stops = problem.compile([instance], policy), size_of(instance)
    for method in (
        Method if number * TRACES.sampling_share % 1 < TRACES.sampling_share else [Method.SEARCH]
    ):
        horizon = min(
            TRACES.shortest_horizon / (1 - rng.random()), MOST_SAMPLES, TRACES.most_work / stops
        )
        history, solution = [SampleStats.blank(np.array([float(stops)]))], None
        for samples in np.diff([0, *round_totals(rng, max(horizon, TRACES.shortest_horizon))]):
            budgets = Budgets.of(method, [int(rng.integers(2**62))], int(samples), probe=True)
            outcomes = problem.improve(data, np.zeros(1, np.int64), [solution], budgets)
            (solution,) = outcomes.solutions
            assert outcomes.probe is not None
            best = np.array([solution.cost if solution.feasible else np.nan])
            history.append(history[-1].after(budgets.samples, best, outcomes.probe))
        traces.append(Trace(method, np.array([number]), history, history[-1].scale))
    return traces
