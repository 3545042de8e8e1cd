"""Turns a valid instance into the arrays that the kernels read."""

from apportion.instances import Knapsack, Routing
from apportion_models.agenda import with_agenda
from apportion_models.graph import chart
from apportion_models.items import survey_items
from apportion_models.kernels.one_tree import ROUNDS
from apportion_models.kernels.walk import Terrain
from apportion_models.rulebook import measure

Valid = Routing | Knapsack


def survey(instance: Valid, rounds: int = ROUNDS) -> Terrain:
    if isinstance(instance, Knapsack):
        return survey_items(instance)
    metric, rules = measure(instance)
    return chart(metric, with_agenda(metric, rules), rounds)
