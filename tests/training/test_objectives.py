import itertools
import math
import statistics

import pytest
import torch

from apportion_training.objectives import OBJECTIVES, BestAnchor, Groups, Rwpo, Sspo, Tilted

NATS, COSTS, STEPS = [-3.0, -5.0, -4.5], [10.0, 12.0, 17.0], [4, 9, 6]
EMBEDDINGS, REFERENCE = [[0.0, 0.0], [1.0, 0.0], [0.0, 2.0]], [-6.0, -1.0, -2.0]


def group(nats=NATS, costs=COSTS, steps=STEPS):
    return Groups(
        torch.tensor([nats], requires_grad=True),
        torch.tensor([costs], dtype=torch.float64),
        torch.tensor([steps]),
        lambda: torch.tensor([EMBEDDINGS]),
        lambda: torch.tensor([REFERENCE]),
    )


def slopes(objective, groups):
    return torch.autograd.grad(objective(groups).value, groups.log_probabilities)[0][0]


def softplus(x):
    return math.log(1 + math.exp(x))


@pytest.mark.parametrize(
    ("objective", "advantages"),
    [
        # The squared distances are 1, 4 and 5.
        (Sspo(), [(12 + 4 * 17) / 5 - 10, (10 + 5 * 17) / 6 - 12, (4 * 10 + 5 * 12) / 9 - 17]),
        (OBJECTIVES["leave-one-out"], [14.5 - 10, 13.5 - 12, 11 - 17]),
        (OBJECTIVES["leader"], [8 * (14.5 - 10), 13.5 - 12, 11 - 17]),
    ],
)
def test_sspo_matches_a_worked_example(objective, advantages):
    total = sum(advantage * nats for advantage, nats in zip(advantages, NATS, strict=True))
    expected = -total / 3 / statistics.stdev(COSTS)
    assert objective(group()).value.item() == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize(("exponent", "peers"), [(0, 2), (1, (25 / 17 + 36 / 26 + 81 / 41) / 3)])
def test_sspo_counts_its_effective_peers(exponent, peers):
    assert dict(Sspo(exponent)(group()).statistics) == {"effective_peers": pytest.approx(peers)}


@pytest.mark.parametrize("leader", [1, 4])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("exponential", [False, True])
def test_rwpo_matches_its_formula(leader, ordered, exponential):
    total, mean_gap = 0, (2 + 7 + 5) / 3
    for i, j in (itertools.combinations if ordered else itertools.permutations)(range(3), 2):
        weight = 1 + 0.5 * (leader if i == 0 else 1) * max(COSTS[j] - COSTS[i], 0) / mean_gap
        margin = 0.05 * (NATS[i] / STEPS[i] ** 0.3 - NATS[j] / STEPS[j] ** 0.3)
        total += weight * (-margin if exponential else softplus(-margin))
    objective = Rwpo(leader=leader, ordered=ordered, exponential=exponential)
    assert objective(group()).value.item() == pytest.approx(total / 6, 1e-4)


def test_rwpos_best_margin_is_finite():
    def slope(margin):
        return slopes(Rwpo(beta=0), group([margin, 0.0], [1.0, 2.0], [1, 1]))[0]

    best = math.log(1.5) / 0.05
    assert slope(best - 0.01) < 0 < slope(best + 0.01)


def test_plain_preference_matches_its_formula():
    total = sum(softplus(-0.05 * margin) for margin in (2, 1.5, -0.5))
    assert OBJECTIVES["preference"](group()).value.item() == pytest.approx(total / 6)


@pytest.mark.parametrize(
    ("costs", "ratios"), [(COSTS, (1.2, 1.7)), ([-20.0, -16.0, -10.0], (1.25, 2))]
)
def test_best_anchor_matches_its_formula(costs, ratios):
    terms = [softplus(-ratios[j - 1] * (NATS[0] / 4 - NATS[j] / STEPS[j])) for j in (1, 2)]
    assert BestAnchor()(group(costs=costs)).value.item() == pytest.approx(statistics.mean(terms))
    assert BestAnchor(rivals=1)(group(costs=costs)).value.item() == pytest.approx(terms[1])


def test_the_tilted_loss_matches_its_formula():
    cost, prior = (statistics.NormalDist.from_samples(x) for x in (COSTS, REFERENCE))
    odds = [
        math.exp(0.25 * prior.zscore(nats) - cost.zscore(each))
        for each, nats in zip(COSTS, REFERENCE, strict=True)
    ]
    assert Tilted()(group()).value.item() == pytest.approx(-statistics.fmean(NATS, odds), 1e-5)


@pytest.mark.parametrize("objective", [*OBJECTIVES.values(), Tilted()])
def test_units_do_not_matter_and_ties_do_no_harm(objective):
    usual = slopes(objective, group())
    for unit in (1e-12, 1e12):
        scaled = slopes(objective, group(costs=[unit * cost for cost in COSTS]))
        torch.testing.assert_close(scaled, usual)
    assert slopes(objective, group(costs=[0.0] * 3)).isfinite().all()
