"""What a training run does: its stages, and their objectives and sizes."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from apportion_training.objectives import Objective, Tilted

_FEW_TRACED = 1000


class TrainingError(Exception):
    """Training cannot start or finish. The message says why."""


@dataclass(frozen=True)
class Stage:
    name: str
    objective: Objective
    steps: int
    learning_rate: float
    """At its peak. Each stage warms up, and then decays to zero."""
    sizes: tuple[int, int] = (30, 300)
    """The least and most stops of a generated instance."""
    batch_stops: int = 1000
    rollouts: int = 32
    """Of each instance."""

    def describe(self) -> dict[str, Any]:
        plain = asdict(self)
        plain["objective"]["name"] = type(self.objective).__name__
        return plain


@dataclass(frozen=True)
class Recipe:
    problem: str
    width: int
    """Of the encoder, whose time is part of every request."""
    layers: int
    stages: tuple[Stage, ...]
    seed: int = 0
    steps: int | None = None
    """Scales the stages to this many steps in all."""
    minutes: float | None = None
    """Scales them to this time, over all the runs that share a checkpoint."""
    traced: int = _FEW_TRACED
    """Instances for the gain predictor. Where gains are rare, it needs many."""

    def with_objective(self, objective: Objective) -> Recipe:
        """In every stage but a tilted one."""
        stages = (
            stage if isinstance(stage.objective, Tilted) else replace(stage, objective=objective)
            for stage in self.stages
        )
        return replace(self, stages=tuple(stages))

    def for_fine_tuning(self) -> Recipe:
        base = self.stages[0]
        stage = replace(base, name="own", steps=10_000, learning_rate=base.learning_rate / 2)
        return replace(self, stages=(stage,), traced=_FEW_TRACED)
