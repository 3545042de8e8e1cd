"""Apportion with one part taken out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

from apportion_models import preparation
from apportion_models.catalogue import PROBLEMS
from apportion_models.kernels.tilt import UNTILTED
from apportion_models.preparation import nearest_neighbour_policy
from apportion_models.progress import Prepared
from apportion_models.sampled import SampledProblem
from apportion_models.terrain import Valid, survey


def _nearest_neighbour(instance: Valid, *unused: object) -> Prepared:
    """Randomised nearest-neighbour starts. The encoder's time goes to the search."""
    terrain = survey(instance)
    policy = nearest_neighbour_policy(len(terrain.graph.scale))
    initial = preparation.initial_progress(instance, terrain.metric, terrain.rules)
    return Prepared(terrain, lambda: policy, initial, learned=False)


@contextmanager
def without(part: str) -> Iterator[None]:
    untilted = {
        name: replace(problem, search=type("Untilted", (problem.search,), {"tilting": UNTILTED}))
        for name, problem in PROBLEMS.items()
        if isinstance(problem, SampledProblem)
    }
    prepare = _nearest_neighbour if part == "policy" else preparation.prepare
    with (
        mock.patch.dict(PROBLEMS, untilted if part == "tilt" else {}),
        mock.patch.object(preparation, "prepare", prepare),
    ):
        yield
