"""How each problem's policy is trained. With their defaults, these make the shipped bundles."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from apportion_training.objectives import Objective, Rwpo, Sspo, Tilted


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

    def with_objective(self, objective: Objective) -> "Recipe":
        """In every stage but a tilted one."""
        stages = (
            stage if isinstance(stage.objective, Tilted) else replace(stage, objective=objective)
            for stage in self.stages
        )
        return replace(self, stages=tuple(stages))

    def for_fine_tuning(self) -> "Recipe":
        base = self.stages[0]
        stage = replace(base, name="own", steps=10_000, learning_rate=base.learning_rate / 2)
        return replace(self, stages=(stage,))


def _base(objective: Objective, steps: int) -> tuple[Stage, ...]:
    return (Stage("base", objective, steps, 0.006, batch_stops=600),)


_SELECTING, _COLLECTING = Rwpo(0.065, gap_weight=0.4, leader=16), Rwpo(0.045, 0.3, 0.4, 16)
RECIPES = {
    recipe.problem: recipe
    for recipe in (
        Recipe("tsp", 16, 2, (Stage("base", Sspo(leader=8), 20_000, 0.004),)),
        Recipe("orienteering", 32, 3, (Stage("base", _SELECTING, 34_000, 0.003, rollouts=40),)),
        Recipe("prize_collecting", 16, 2, _base(_COLLECTING, 20_000)),
        Recipe("stochastic_prize_collecting", 16, 2, _base(_COLLECTING, 17_000)),
        Recipe("vehicle_routing", 24, 2, _base(Rwpo(0.04, leader=16), 30_000)),
        Recipe("knapsack", 8, 1, _base(_SELECTING, 10_000)),
    )
}
