import numpy as np
import pytest
import torch

from apportion_models.catalogue import PROBLEMS
from apportion_models.kernels.decoder import WEIGHT_ROWS, H, Policy, score
from apportion_models.kernels.rollout import Rollouts, new_memory, sample
from apportion_models.kernels.walk import SLOTS, advance, begin, list_candidates
from apportion_models.terrain import survey
from apportion_training.network import Network
from apportion_training.sampling import (
    LogProbabilities,
    draw_on_cpu,
    embed_routes,
    encode,
    sample_groups,
)
from tests.oracles import random_instance


def log_probability(terrain, policy, stops):
    """Runs the decoder as plain Python in float64, along a given route."""
    trail, scores = new_memory(len(policy.edge))
    scores = type(scores)(*(np.zeros(array.shape) for array in scores))
    walk, total = begin(terrain, trail, stops[0]), 0.0
    for stop in stops[1:]:
        count = list_candidates(terrain, trail, walk)
        choice = trail.candidates[:count].tolist().index(stop)
        odds = score(terrain, policy, trail, scores, walk, count)
        total += np.log(scores.odds[choice] / odds)
        walk = advance(terrain, trail, walk, choice)
    return total


@pytest.mark.parametrize("problem", PROBLEMS)
def test_gradients_match_finite_differences(problem):
    rng, n = np.random.default_rng(4), 25
    terrain = survey(random_instance(rng, n, "points", problem))
    n = len(terrain.graph.scale)
    shapes = [(n, SLOTS * H), (n, SLOTS * H), (WEIGHT_ROWS * H,)]
    policy = Policy(*(rng.normal(0, 0.3, shape).astype(np.float32) for shape in shapes))
    group = sample(terrain, policy, np.ones((n, SLOTS), np.float32), np.uint64(0), 2)
    tensors = [torch.tensor(array, requires_grad=True) for array in policy]
    slopes = [1.5, -0.7]
    (LogProbabilities.apply(*tensors, [terrain], [group]) @ torch.tensor(slopes)).backward()
    assert group.steps.min() > 3

    def loss(which, shift):
        moved = Policy(*(a + (shift if i == which else np.zeros(1)) for i, a in enumerate(policy)))
        return sum(
            slope * log_probability(terrain, moved, stops[:steps])
            for slope, stops, steps in zip(slopes, group.stops, group.steps, strict=True)
        )

    assert loss(0, np.zeros(1)) == pytest.approx(group.log_probabilities @ slopes, abs=1e-3)
    for which, tensor in enumerate(tensors):
        direction, gradient = rng.normal(size=tensor.shape), tensor.grad.numpy()
        numeric = (loss(which, 1e-6 * direction) - loss(which, -1e-6 * direction)) / 2e-6
        tolerance = 3e-3 * float(np.linalg.norm(gradient))
        assert (gradient * direction).sum() == pytest.approx(numeric, abs=tolerance)


def test_a_reference_scores_the_routes_that_another_policy_drew():
    torch.manual_seed(0)
    terrain = survey(random_instance(np.random.default_rng(1), 25, "points", "orienteering"))
    frozen, drawn = Network(8, 1), []

    def draw(*arguments):
        drawn.extend(draw_on_cpu(*arguments))
        return drawn

    groups = sample_groups(Network(8, 1), [terrain], 4, np.random.default_rng(0), draw, frozen)
    tensors = (*encode(frozen, [terrain])[:2], frozen.decoder)
    policy = Policy(*(tensor.detach().numpy() for tensor in tensors))
    routes = zip(drawn[0].stops, drawn[0].steps, strict=True)
    expected = [log_probability(terrain, policy, stops[:steps]) for stops, steps in routes]
    assert groups.reference()[0].tolist() == pytest.approx(expected, abs=1e-3)
    assert groups.log_probabilities[0].tolist() != pytest.approx(expected, abs=0.1)


def test_route_embeddings_match_a_worked_example():
    embedding = torch.tensor([[1.0], [2.0], [4.0]])
    stops = np.array([[0, 2, 1]], np.uint32)
    group = Rollouts(stops, None, None, np.array([2]), None, None)
    assert embed_routes(embedding, group, True).item() == pytest.approx((4 + 8 + 2) / 3)
    assert embed_routes(embedding, group, False).item() == pytest.approx((1 + 4) / 2)
