"""How each problem's policy is trained. With their defaults, these make the shipped bundles."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from apportion_training.objectives import OBJECTIVES, Objective, Rwpo, Tilted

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


def _base(objective: Objective, steps: int) -> tuple[Stage, ...]:
    return (Stage("base", objective, steps, 0.006, batch_stops=600),)


_TOURING, _SELECTING = OBJECTIVES["sspo-leader"], OBJECTIVES["rwpo-leader"]
_COLLECTING = Rwpo(alpha=0.045, gap_weight=0.4, leader=16)
_TOUR_STAGES = (
    Stage("base", _TOURING, 24_000, 0.004),
    Stage("larger", _TOURING, 6000, 0.001, (80, 1500), batch_stops=3000),
)
_SELECTION_STAGES = (
    Stage("base", _SELECTING, 40_000, 0.003, rollouts=40),
    # Groups as large as the server's, with most of the weight on their best, keep more variety.
    Stage("larger", Rwpo(gap_weight=0.1, leader=200), 10_000, 0.0012, (60, 600), 1500, 128),
    Stage("tilted", Tilted(), 200, 0.00005, (60, 600), 1500, 128),
)
RECIPES = {
    recipe.problem: recipe
    for recipe in (
        Recipe("tsp", 16, 2, _TOUR_STAGES, traced=6000),
        Recipe("orienteering", 32, 3, _SELECTION_STAGES, traced=6000),
        Recipe("prize_collecting", 16, 2, _base(_COLLECTING, 20_000), traced=4000),
        Recipe("stochastic_prize_collecting", 16, 2, _base(_COLLECTING, 17_000), traced=3000),
        Recipe("vehicle_routing", 24, 2, _base(Rwpo(alpha=0.04, leader=16), 30_000), traced=2000),
        Recipe("knapsack", 8, 1, _base(_SELECTING, 10_000), traced=2000),
    )
}
