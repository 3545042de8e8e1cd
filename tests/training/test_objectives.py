import itertools
import math
import statistics

import numpy as np
import pytest
import torch

from apportion_training.objectives import Rwpo, Sspo
from apportion_training.sampling import Groups

NATS, COSTS, STEPS = [-3.0, -5.0, -4.5], [10.0, 12.0, 17.0], [4, 9, 6]
EMBEDDINGS = [[0.0, 0.0], [1.0, 0.0], [0.0, 2.0]]
GROUPS = Groups(*(torch.tensor(np.array([each])) for each in (NATS, COSTS, STEPS, EMBEDDINGS)))


@pytest.mark.parametrize(
    ("objective", "advantages"),
    [
        # The squared distances are 1, 4 and 5.
        (Sspo(), [(12 + 4 * 17) / 5 - 10, (10 + 5 * 17) / 6 - 12, (4 * 10 + 5 * 12) / 9 - 17]),
        (Sspo(exponent=0), [14.5 - 10, 13.5 - 12, 11 - 17]),
        (Sspo(exponent=0, leader=3), [3 * (14.5 - 10), 13.5 - 12, 11 - 17]),
    ],
)
def test_sspo_matches_a_worked_example(objective, advantages):
    total = sum(advantage * nats for advantage, nats in zip(advantages, NATS, strict=True))
    assert objective(GROUPS).item() == pytest.approx(-total / 3 / statistics.stdev(COSTS), 1e-4)


@pytest.mark.parametrize("leader", [1, 4])
def test_rwpo_matches_its_formula(leader):
    terms, mean_gap = [], (2 + 7 + 5) / 3
    for i, j in itertools.permutations(range(3), 2):
        weight = 1 + 0.5 * (leader if i == 0 else 1) * max(COSTS[j] - COSTS[i], 0) / mean_gap
        margin = 0.05 * (NATS[i] / STEPS[i] ** 0.3 - NATS[j] / STEPS[j] ** 0.3)
        terms.append(weight * math.log(1 + math.exp(-margin)))
    assert Rwpo(leader=leader)(GROUPS).item() == pytest.approx(statistics.mean(terms))


def test_rwpos_best_margin_is_finite():
    def slope(margin):
        nats = torch.tensor([[margin, 0.0]], requires_grad=True)
        Rwpo(beta=0)(Groups(nats, torch.tensor([[1.0, 2.0]]), torch.ones(1, 2), None)).backward()
        return nats.grad[0, 0].item()

    best = math.log(1.5) / 0.05
    assert slope(best - 0.01) < 0 < slope(best + 0.01)
