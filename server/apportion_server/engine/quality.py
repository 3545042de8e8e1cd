"""Says how good each answer is: its expected gap, and the gap that it likely stays under."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from apportion.messages import Method, Result
from apportion_models.jit import Array
from apportion_models.prediction.gap_predictor import Effort, GapPredictor, Gaps
from apportion_models.registry import PROBLEMS


@dataclass(frozen=True)
class GapPredictors:
    """Those of a request."""

    by_problem: Mapping[str, GapPredictor]
    method: Method

    def gaps(self, kinds: Array, effort: Effort) -> Gaps:
        """Each instance's kind is the place of its problem in the registry."""
        names, gaps = [*PROBLEMS], Gaps(*np.empty((2, len(kinds))))
        for kind in {*kinds.tolist()}:
            rows = kinds == kind
            own = self.by_problem[names[kind]].gaps(effort.of(rows), self.method)
            gaps.expected[rows], gaps.likely_max[rows] = own
        return gaps


def state_gaps(results: Sequence[Result], gaps: Gaps) -> None:
    """In results that nobody else holds yet. No gap is more than a proven bound leaves."""
    for result, expected, likely_max in zip(
        results, *(each.tolist() for each in gaps), strict=True
    ):
        if result.status.has_answer:
            if result.bound is not None:
                most = abs(result.objective - result.bound) / (result.bound or 1)
                expected, likely_max = min(expected, most), min(likely_max, most)
            vars(result).update(
                expected_gap_percent=100 * expected, likely_max_gap_percent=100 * likely_max
            )


def state_exact_gaps(results: Sequence[Result]) -> None:
    """An exact method's answer is optimal, unless its bound says otherwise."""
    unproven = np.array([result.bound is not None for result in results], float)
    state_gaps(results, Gaps(unproven, unproven))
