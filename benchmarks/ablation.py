"""Apportion with one part taken out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np

from apportion_models.bundle import Encoder
from apportion_models.kernels.decoder import OUTPUT_ROW, WEIGHT_ROWS, H, Policy
from apportion_models.kernels.tilt import UNTILTED
from apportion_models.kernels.walk import SLOTS
from apportion_models.progress import Prepared
from apportion_models.routing import PROBLEMS, RoutingProblem
from apportion_models.terrain import Routing, survey

_SHARPNESS = 10


class NearestNeighbour(RoutingProblem):
    """Randomised nearest-neighbour starts. The encoder's time goes to the search."""

    def prepare(self, instance: Routing, encoder: Encoder) -> Prepared:
        rows, weights = (len(instance.places), SLOTS * H), np.zeros(WEIGHT_ROWS * H, np.float32)
        # One hidden unit, which is always active, adds to the decoder's own dislike of distance.
        weights[0], weights[OUTPUT_ROW * H] = -1, _SHARPNESS
        policy = Policy(np.full(rows, 4, np.float32), np.zeros(rows, np.float32), weights)
        return Prepared(survey(instance), policy)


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
