"""All that the kernels know of an instance."""

from typing import NamedTuple

import numpy as np

from apportion_models.routing.constraints import Constraints
from apportion_models.routing.held_karp import Ascent
from apportion_models.routing.metric import Metric
from apportion_models.routing.neighbours import Graph


class ProblemData(NamedTuple):
    metric: Metric
    graph: Graph
    constraints: Constraints
    ascent: Ascent


_REALS, _SINGLES = np.empty(0), np.empty((0, 0), np.float32)
_NO_GRAPH = Graph(np.empty((0, 0), np.uint32), np.empty((0, 0)), _REALS, _SINGLES)
_NO_ASCENT = Ascent(_REALS, _SINGLES, _SINGLES.ravel(), 0.0)


def without_graph(metric: Metric, constraints: Constraints) -> ProblemData:
    return ProblemData(metric, _NO_GRAPH, constraints, _NO_ASCENT)
