"""Records how far each amount of work leaves an instance from the best that much more finds."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from apportion.messages import Method
from apportion_models.budgets import Budgets
from apportion_models.control import UNATTENDED
from apportion_models.prediction.gain_predictor import DECAY, MOST_SAMPLES
from apportion_models.registry import PROBLEMS
from apportion_training.sources import Source, log_uniform, random_batch
from apportion_training.traces import follow_all


@dataclass(frozen=True)
class GapTraceParams:
    sizes: tuple[int, int] = (13, 1500)
    seconds: float = 1.2
    """Of the longest search, as estimated; but it has at least the next, and `MOST_SAMPLES`."""
    fewest_samples: int = 500
    sampling_share: float = 0.15
    """Of those seconds, for each method that only samples."""
    growth: tuple[float, float] = (2, 6)
    """Of the samples spent, from one round to the next."""
    last_growth: int = 3
    cold_runs: int = 2
    """Of one round each."""


PARAMS = GapTraceParams()
_STREAM = 2**32 + 1  # Apart from those of training, and of the gain predictor.


class Point(NamedTuple):
    """One answer. The fields from `size` to `last_gain` are those of `Effort`."""

    instance: int
    method: int
    size: float
    samples: float
    earlier_samples: float
    last_gain: float
    gap: float


def record_gaps(
    source: Source,
    policy: Any,
    count: int,
    seed: int,
    workers: int,
    report: Callable[[float], None],
) -> list[Point]:
    def follow(number: int, rng: np.random.Generator) -> list[Point]:
        return [*_Instance(source, policy, number, rng).points()]

    return follow_all(follow, count, [seed, _STREAM], workers, report)


class _Instance:
    def __init__(self, source: Source, policy: Any, number: int, rng: np.random.Generator) -> None:
        self._batch, self._number, self._rng = (
            random_batch(source, rng, 1, PARAMS.sizes),
            number,
            rng,
        )
        self._problem = PROBLEMS[self._batch[0].problem]
        self._data = self._problem.compile(self._batch, policy)

    def points(self) -> Iterator[Point]:
        runs = [(method, *run) for method in Method for run in self._runs(method)]
        costs = [cost for _, _, own in runs for cost in own]
        (built,), (size,) = self._problem.construct(self._batch), self._problem.sizes(self._batch)
        runs += [(method, [0], [built.cost if built.feasible else math.inf]) for method in Method]
        _, totals, longest = next(run for run in runs if run[0] == Method.SEARCH)
        best = self._optimum()
        if best is None:
            # The longest search has not ended either. It is taken to go on as its last round did,
            # so that round is no evidence of its own.
            last_gain, ratio = longest[-2] - longest.pop(), totals[-1] / totals[-2]
            best = min(costs) - min(last_gain / (ratio**DECAY - 1), abs(min(costs)) / 10)
        for method, totals, own in runs if math.isfinite(best) and best else ():
            for spent, earlier, cost, before in zip(
                totals, [0, *totals], own, [math.inf, *own], strict=False
            ):
                if cost < math.inf:
                    gain = min((before - cost) / (abs(cost) or 1), 1)
                    gap = min(max(cost - best, 0) / abs(best), 1)
                    yield Point(
                        self._number, method, size, spent, earlier, gain * (earlier > 0), gap
                    )

    def _optimum(self) -> float | None:
        (exact,) = self._problem.solve_exactly(
            self._batch, Method.SEARCH, np.array([np.inf]), UNATTENDED
        )
        return exact and exact.result.objective * (-1 if self._problem.maximises else 1)

    def _runs(self, method: Method) -> Iterator[tuple[list[int], list[float]]]:
        """The samples spent by the end of each round, and the costs. The first run is the
        longest."""
        (per_sample,) = self._problem.estimate(self._batch, method).per_sample
        share = 1 if method == Method.SEARCH else PARAMS.sampling_share
        totals = [
            int(
                np.clip(PARAMS.seconds / per_sample, PARAMS.fewest_samples, MOST_SAMPLES / share)
                * share
            )
        ]
        totals.insert(0, totals[0] // PARAMS.last_growth)
        cold = [[round(log_uniform(self._rng, 1, totals[0]))] for _ in range(PARAMS.cold_runs)]
        while (fewer := round(totals[0] / log_uniform(self._rng, *PARAMS.growth))) > 1:
            totals.insert(0, fewer)
        for run in (totals, *cold):
            yield run, [*self._costs(method, run)]

    def _costs(self, method: Method, totals: Sequence[int]) -> Iterator[float]:
        improve, solution = partial(self._problem.improve, self._data, np.zeros(1, np.int64)), None
        for samples in np.diff([0, *totals]).tolist():
            budgets = Budgets.of(method, [int(self._rng.integers(2**62))], samples)
            (solution,) = improve([solution], budgets).solutions
            yield solution.cost if solution.feasible else math.inf
