"""The solver's pace for each problem and method, which its timed tasks keep up to date."""

import math
from collections import defaultdict

from apportion.messages import Method
from apportion_models.pace import Pace
from apportion_models.problem import Outcomes
from apportion_server.engine.tasks import Task

_TRUST, _MEMORY = 0.01, 0.05  # Seconds, as in `Pace`.
_FEWEST_SAMPLES = 3  # The time of fewer is mostly that of setting a search up.


class Paces:
    def __init__(self) -> None:
        self._paces = defaultdict[tuple[str, Method | None], Pace](
            lambda: Pace(1.0, _TRUST, _MEMORY)
        )

    def of_compiling(self, problem: str) -> Pace:
        return self._paces[problem, None]

    def factor(self, problem: str, method: Method) -> float:
        """What samples have lately taken here, as a multiple of their estimate."""
        return self._paces[problem, method].factor

    def observe(self, task: Task, outcomes: Outcomes) -> None:
        """Requests with no time limit neither teach the pace nor go by it."""
        if task.budgets.deadline < math.inf:
            timed = (outcomes.samples >= _FEWEST_SAMPLES) & (outcomes.seconds > 0)
            estimates = outcomes.samples * task.block.estimates.per_sample[task.rows]
            pace = self._paces[task.block.problem.name, task.budgets.method]
            pace.observe(float(outcomes.seconds @ timed), float(estimates @ timed))
