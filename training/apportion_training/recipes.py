"""How each problem's policy is trained."""

from dataclasses import dataclass

from apportion_training.objectives import Objective, Rwpo, Sspo


class TrainingError(Exception):
    """Training cannot start or finish. The message says why."""


@dataclass(frozen=True)
class Recipe:
    problem: str
    objective: Objective
    width: int
    """Of the encoder, whose time is part of every request."""
    layers: int
    learning_rate: float
    minutes: float = 10.0
    """Of policy training, over all the runs that share a checkpoint."""
    steps: int | None = None
    """Replaces `minutes`, and makes the result independent of the clock."""
    seed: int = 0
    sizes: tuple[int, int] = (30, 300)
    """The least and most stops of an instance."""
    batch_stops: int = 1000
    rollouts: int = 32
    """Of each instance."""


RECIPES = {
    "tsp": Recipe("tsp", Sspo(leader=8), width=16, layers=2, learning_rate=0.004),
    "orienteering": Recipe(
        "orienteering",
        Rwpo(alpha=0.065, gap_weight=0.4, leader=16),
        width=32,
        layers=3,
        learning_rate=0.003,
        rollouts=40,
    ),
    **{
        problem: Recipe(problem, objective, width, layers, learning_rate=0.006, batch_stops=600)
        for problem, objective, width, layers in (
            ("prize_collecting", Rwpo(alpha=0.045, gap_weight=0.4, leader=16), 16, 2),
            ("stochastic_prize_collecting", Rwpo(alpha=0.045, gap_weight=0.4, leader=16), 16, 2),
            ("vehicle_routing", Rwpo(alpha=0.04, gap_weight=0.5, leader=16), 24, 2),
            ("knapsack", Rwpo(alpha=0.065, gap_weight=0.4, leader=16), 8, 1),
        )
    },
}
