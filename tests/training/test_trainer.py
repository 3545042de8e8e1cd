from dataclasses import replace

import numpy as np
import pytest
import torch

from apportion_models.kernels.decoder import OUTPUT_ROW, H
from apportion_models.terrain import survey
from apportion_training.generators import random_batch
from apportion_training.recipes import RECIPES, TrainingError
from apportion_training.sampling import sample_groups
from apportion_training.trainer import Trainer


def small(problem, steps):
    return replace(RECIPES[problem], steps=steps, sizes=(20, 40), batch_stops=200, rollouts=16)


@pytest.mark.parametrize("problem", RECIPES)
def test_training_improves_the_rollouts(problem, tmp_path):
    trainer = Trainer(small(problem, 120), tmp_path / "checkpoint.pt")
    terrains = [*map(survey, random_batch(problem, np.random.default_rng(99), 900, (30, 30)))]

    def mean_cost():
        return sample_groups(trainer.network, terrains, 16, np.random.default_rng(0)).costs.mean()

    if problem == "knapsack":  # Untrained, it is greedy and all but optimal. Make it skip items.
        trainer.network.decoder.data[[0, OUTPUT_ROW * H]] = torch.tensor([1.5, 1.5])
        trainer.network.far_edge.bias.data[0] = trainer.network.own_message.bias.data[0] = 2
    before = mean_cost()
    trainer.run()
    assert mean_cost() < before - 0.03 * abs(before)


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path):
    whole, first = (Trainer(small("tsp", 6), tmp_path / name) for name in "ab")
    whole.run()
    for _ in range(3):
        first.step()
    first.save()
    resumed = Trainer(small("tsp", 6), tmp_path / "b")
    assert resumed.steps == 3
    resumed.run()
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())


def test_another_runs_checkpoint_or_a_damaged_one_is_refused(tmp_path):
    path = tmp_path / "checkpoint.pt"
    Trainer(small("tsp", 1), path).run()
    with pytest.raises(TrainingError, match="seed 0, not 5"):
        Trainer(replace(small("tsp", 1), seed=5), path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(TrainingError, match="damaged"):
        Trainer(small("tsp", 1), path)
