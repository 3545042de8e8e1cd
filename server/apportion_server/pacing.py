"""Fits tasks that run one after another into their shares of a time limit."""

import time
from collections import defaultdict
from dataclasses import replace

from apportion_models.problem import Outcome, Work
from apportion_server.tasks import Task

# Among many tasks, one that is held up may take this share of the time left from those that follow.
_LENDABLE = 0.02
_OF_LATER_TASKS = 0.2  # Among fewer, it may double its time, out of this share of theirs.
_MARGIN_GAIN, _PACE_GAIN = 0.02, 0.2
_FEWEST_COUNTED, _MOST_COUNTED = 20, 500  # Samples.


class Pacer:
    """For one round. Tasks carry what earlier rounds showed, and it corrects that as they run."""

    def __init__(self) -> None:
        # What tasks tend to overrun by. It is kept back, or the last of many would get no time.
        self._margin = 0.0
        self._paces = defaultdict[str, float](lambda: 1.0)  # By problem, over the tasks' guesses.

    def seconds(self, task: Task, started: float) -> float:
        seconds = task.seconds(started)
        return max(seconds - self._margin, seconds / 2)

    def work(self, task: Task, started: float) -> Work:
        """A short search does better by a count of samples than against the clock. So a task that
        can borrow time gets the count that should fit, and the clock only as a backstop."""
        if task.deadline is None:
            return task.work
        seconds, now, share = self.seconds(task, started), time.monotonic(), task.time_share
        lendable = max(_LENDABLE - share, min(share, _OF_LATER_TASKS * (1 - share)))
        grace = lendable * max(task.deadline - now, 0)
        held_up = min(max(now - started - task.problem.seconds_to_prepare(task.instance), 0), grace)
        stop_at, grace = started + seconds + held_up, grace - held_up
        per_sample = task.work.seconds_per_sample * self._paces[task.instance.problem]
        count = int((stop_at - now) / per_sample)
        if _FEWEST_COUNTED <= count <= _MOST_COUNTED and grace > (stop_at - now) / 2:
            samples = min(count, task.work.samples)
            return replace(task.work, samples=samples, stop_at=stop_at + grace)
        return replace(task.work, stop_at=stop_at, grace=grace)

    def learn(self, task: Task, outcome: Outcome, started: float) -> None:
        """From a task that has just ended."""
        if task.deadline is None:
            return
        if outcome.samples >= _FEWEST_COUNTED and outcome.seconds:
            old = self._paces[task.instance.problem]
            new = min(outcome.seconds / outcome.samples / task.work.seconds_per_sample, 2 * old)
            self._paces[task.instance.problem] += _PACE_GAIN * (new - old)
        if task.time_share < _LENDABLE:
            slot = task.time_share * (task.deadline - started)
            over = min(time.monotonic() - started - slot, slot)
            self._margin = max(self._margin + _MARGIN_GAIN * over, 0.0)
