"""Apportion with one part taken out."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

from apportion_models.bundle import Encoder
from apportion_models.kernels.tilt import UNTILTED
from apportion_models.preparation import nearest_neighbour_policy
from apportion_models.progress import Prepared
from apportion_models.routing import PROBLEMS, RoutingProblem
from apportion_models.terrain import Routing, survey


class NearestNeighbour(RoutingProblem):
    """Randomised nearest-neighbour starts. The encoder's time goes to the search."""

    def prepare(self, instance: Routing, encoder: Encoder, seconds: float = math.inf) -> Prepared:
        return Prepared(survey(instance), nearest_neighbour_policy(len(instance.places)))


@contextmanager
def without(part: str) -> Iterator[None]:
    changed = {}
    for kind, problem in PROBLEMS.items():
        assert isinstance(problem, RoutingProblem)
        if part == "policy":
            problem = NearestNeighbour(**vars(problem))
        elif part == "tilt":
            problem = replace(
                problem, search=type("Untilted", (problem.search,), {"tilting": UNTILTED})
            )
        changed[kind] = problem
    with mock.patch.dict(PROBLEMS, changed):
        yield
