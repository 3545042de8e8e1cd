"""The best answers so far of a request that is streamed. Workers only post; the reader verifies."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from apportion.instances import Instance
from apportion.messages import Gain, Response, Result, Status
from apportion_models.jit import Array
from apportion_models.prediction.gap_predictor import Effort
from apportion_models.problem import AnyProblem, Outcomes, Solution
from apportion_models.registry import PROBLEMS, estimate
from apportion_server.engine.quality import GapPredictors, state_gaps


@dataclass(frozen=True)
class StreamParams:
    """How long a stream waits between two looks."""

    shortest_seconds: float = 0.02
    longest_seconds: float = 1.0
    share_of_elapsed: float = 0.1
    times_making: float = 10
    """At least this many times what the last response took to make."""
    unfinished_worth: float = 0.1
    """Of the samples of a search that is under way, and so perhaps still hot, for its gap."""


PARAMS = StreamParams()


class Incumbents:
    def __init__(self) -> None:
        self._instances: Sequence[Instance] = ()
        self._results: list[Result] = []
        self._posted: dict[int, Solution] = {}
        self._read: dict[int, Solution] = {}
        self._shown: set[int] = set()
        self._rollouts, self._search_samples = Counter[int](), Counter[int]()
        self._arrived, self._device, self._cost = time.monotonic(), "cpu", 0.0

    def open(
        self,
        instances: Sequence[Instance],
        settled: Sequence[Result | None],
        arrived: float,
        device: str,
        predictors: GapPredictors,
    ) -> None:
        self._predictors, self._is_open = predictors, np.array([each is None for each in settled])
        self._results = [
            result or Result(instance.id, Status.NOT_FOUND, "no solution has been found yet")
            for instance, result in zip(instances, settled, strict=True)
        ]
        self._instances, self._arrived, self._device = instances, arrived, device

    def is_due(self, instance: int) -> bool:
        """Once for each response, which bounds what a search spends on showing its solutions."""
        return instance not in self._shown

    def show(self, instance: int, solution: Solution) -> None:
        self._shown.add(instance)
        self._offer(instance, solution)

    def post(self, indices: Array, outcomes: Outcomes, is_whole: bool = True) -> None:
        """What a task has ended with. A part of a solution waits until the parts are merged."""
        self._rollouts.update(dict(zip(indices.tolist(), outcomes.rollouts.tolist(), strict=True)))
        self._search_samples.update(
            dict(zip(indices.tolist(), outcomes.search_samples.tolist(), strict=True))
        )
        for index, solution in zip(indices.tolist(), outcomes.solutions, strict=True):
            if is_whole:
                self._offer(index, solution)

    def _offer(self, instance: int, solution: Solution) -> None:
        if instance not in self._posted or solution.cost < self._posted[instance].cost:
            self._posted[instance] = solution

    @property
    def wait(self) -> float:
        """Seconds until the next look."""
        usual = min(
            PARAMS.share_of_elapsed * (time.monotonic() - self._arrived), PARAMS.longest_seconds
        )
        return max(usual, PARAMS.shortest_seconds, PARAMS.times_making * self._cost)

    def look(self) -> Response | None:
        """None if nothing has improved since the last look."""
        started, posted, self._shown = time.monotonic(), dict(self._posted), set()
        fresh = defaultdict[str, list[int]](list)
        for index, solution in posted.items():
            if self._read.get(index) is not solution:
                fresh[self._instances[index].problem].append(index)
        self._read = posted
        if not sum(self._take(PROBLEMS[name], indices) for name, indices in fresh.items()):
            return None
        results = tuple(
            replace(
                result, rollouts=self._rollouts[index], search_samples=self._search_samples[index]
            )
            for index, result in enumerate(self._results)
        )
        self._state_gaps(results)
        self._cost = time.monotonic() - started
        return Response(results, time.monotonic() - self._arrived, Gain(), self._device)

    def _state_gaps(self, results: Sequence[Result]) -> None:
        """Samples are counted only when a task ends, so until then they are guessed from the
        time."""
        rows = np.flatnonzero(self._is_open).tolist()
        kinds, estimates = estimate([self._instances[row] for row in rows], self._predictors.method)
        running = (
            PARAMS.unfinished_worth
            * (time.monotonic() - self._arrived)
            / estimates.per_sample.sum()
        )
        own = [results[row] for row in rows]
        samples = np.maximum([result.samples_used for result in own], max(running, 1))
        state_gaps(own, self._predictors.gaps(kinds, Effort.at_once(estimates.sizes, samples)))

    def _take(self, problem: AnyProblem, indices: list[int]) -> int:
        """Returns how many have improved."""
        instances, improved = [self._instances[index] for index in indices], 0
        results = problem.verify(instances, [self._read[index] for index in indices])
        for index, new in zip(indices, results, strict=True):
            old = self._results[index]
            gain = (new.objective - old.objective) * (1 if problem.maximises else -1)
            is_better = not old.status.has_answer or gain > 1e-12 * old.objective
            # Its cost is lower, so a plan that leaves out other orders is a better one.
            if new.status.has_answer and (is_better or new.unassigned != old.unassigned):
                self._results[index], improved = new, improved + 1
        return improved
