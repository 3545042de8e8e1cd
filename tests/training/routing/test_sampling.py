import numpy as np
import pytest
import torch

from apportion_models.routing.policy.candidates import SLOTS, advance, begin, list_candidates
from apportion_models.routing.policy.decoder import WEIGHT_ROWS, H, Policy, score
from apportion_models.routing.policy.rollout import Rollouts, new_memory, sample
from apportion_training.routing.data import compile_data
from apportion_training.routing.network import Network
from apportion_training.routing.sampling import (
    LogProbabilities,
    draw_on_cpu,
    embed_routes,
    encode,
    sample_groups,
)
from tests.oracles import ON_ROUTING_POLICY, random_instance


def log_probability(data, policy, stops):
    """Runs the decoder as plain Python in float64, along a given route."""
    memory, scores = new_memory(len(policy.edge))
    scores = type(scores)(*(np.zeros(array.shape) for array in scores))
    state, total = begin(data, memory, stops[0]), 0.0
    for stop in stops[1:]:
        count = list_candidates(data, memory, state)
        choice = memory.candidates[:count].tolist().index(stop)
        odds = score(data, policy, memory, scores, state, count)
        total += np.log(scores.odds[choice] / odds)
        state = advance(data, memory, state, choice)
    return total


@pytest.mark.parametrize("problem", ON_ROUTING_POLICY)
def test_gradients_match_finite_differences(problem):
    rng, n = np.random.default_rng(4), 25
    data = compile_data(random_instance(rng, n, "points", problem))
    n = len(data.graph.scale)
    shapes = [(n, SLOTS * H), (n, SLOTS * H), (WEIGHT_ROWS * H,)]
    policy = Policy(*(rng.normal(0, 0.3, shape).astype(np.float32) for shape in shapes))
    group = sample(data, policy, np.ones((n, SLOTS), np.float32), np.uint64(0), 2)
    tensors = [torch.tensor(array, requires_grad=True) for array in policy]
    slopes = [1.5, -0.7]
    (LogProbabilities.apply(*tensors, [data], [group]) @ torch.tensor(slopes)).backward()
    assert group.steps.min() > 3

    def loss(which, shift):
        moved = Policy(*(a + (shift if i == which else np.zeros(1)) for i, a in enumerate(policy)))
        return sum(
            slope * log_probability(data, moved, stops[:steps])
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
    data = compile_data(random_instance(np.random.default_rng(1), 25, "points", "orienteering"))
    frozen, drawn = Network(8, 1), []

    def draw(*arguments):
        drawn.extend(draw_on_cpu(*arguments))
        return drawn

    groups = sample_groups(Network(8, 1), [data], 4, np.random.default_rng(0), draw, frozen)
    tensors = (*encode(frozen, [data])[:2], frozen.decoder)
    policy = Policy(*(tensor.detach().numpy() for tensor in tensors))
    routes = zip(drawn[0].stops, drawn[0].steps, strict=True)
    expected = [log_probability(data, policy, stops[:steps]) for stops, steps in routes]
    assert groups.reference()[0].tolist() == pytest.approx(expected, abs=1e-3)
    assert groups.log_probabilities[0].tolist() != pytest.approx(expected, abs=0.1)


def test_route_embeddings_match_a_worked_example():
    embedding = torch.tensor([[1.0], [2.0], [4.0]])
    stops = np.array([[0, 2, 1]], np.uint32)
    group = Rollouts(stops, None, None, np.array([2]), None, None)
    assert embed_routes(embedding, group, True).item() == pytest.approx((4 + 8 + 2) / 3)
    assert embed_routes(embedding, group, False).item() == pytest.approx((1 + 4) / 2)
