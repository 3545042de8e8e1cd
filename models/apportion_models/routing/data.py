"""All that the kernels know of an instance."""

from typing import NamedTuple

from apportion_models.routing.constraints import Constraints
from apportion_models.routing.held_karp import Ascent
from apportion_models.routing.metric import Metric
from apportion_models.routing.neighbours import Graph


class ProblemData(NamedTuple):
    metric: Metric
    graph: Graph
    constraints: Constraints
    ascent: Ascent
