"""Every problem that can be trained. To add a family, list it here."""

from apportion_training.ranking.family import TRAINABLE_RANKING
from apportion_training.routing.family import TRAINABLE_ROUTING

TRAINABLE = {each.recipe.problem: each for each in (*TRAINABLE_ROUTING, *TRAINABLE_RANKING)}
