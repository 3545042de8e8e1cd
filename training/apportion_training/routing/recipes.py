"""How each problem's policy is trained. With their defaults, these make the shipped bundles."""

from apportion_training.objectives import OBJECTIVES, Objective, Rwpo, Tilted
from apportion_training.recipes import Recipe, Stage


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
        Recipe("dispatch", 16, 2, _base(Rwpo(alpha=0.04, leader=16), 5000), traced=600),
        Recipe("knapsack", 8, 1, _base(_SELECTING, 10_000), traced=2000),
    )
}
