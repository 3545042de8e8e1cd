from dataclasses import replace

import numpy as np
import pytest
import torch

from apportion import JobShop
from apportion_models.ranking.scorer import HIDDEN, NO_REPLAY, UNTILTED, WEIGHTS, Policy
from apportion_models.registry import PROBLEMS, size_of
from apportion_training.own import sort_out
from apportion_training.ranking.family import model_of
from apportion_training.ranking.sampling import Group, LogProbabilities, embed, encode
from apportion_training.registry import TRAINABLE
from apportion_training.sources import random_batch
from apportion_training.trainer import Trainer
from apportion_training.weights import import_network
from tests.oracles import PLACE_KINDS, random_instance

each_problem = pytest.mark.parametrize("problem", ["job_shop", "facility_location"])


@each_problem
def test_gradients_match_finite_differences(problem):
    rng, key = np.random.default_rng(4), np.uint64(1)
    model = model_of(TRAINABLE[problem].generator(rng, 60))
    policy = Policy(
        *(
            rng.normal(0, 0.3, shape).astype(np.float32)
            for shape in ((model.items, HIDDEN), WEIGHTS)
        )
    )
    group = Group(model, slice(None), key, model.draw(policy, UNTILTED, key, 2))
    tensors, slopes = [torch.tensor(array, requires_grad=True) for array in policy], [1.5, -0.7]
    (LogProbabilities.apply(*tensors, [group]) @ torch.tensor(slopes)).backward()
    assert group.draws.steps.min() > 2

    def loss(which, shift):
        moved = Policy(
            *(a + shift.astype(np.float32) if i == which else a for i, a in enumerate(policy))
        )
        return group.replay(moved, np.zeros(2, np.float32), NO_REPLAY.gradient) @ slopes

    assert loss(0, np.zeros(1)) == pytest.approx(group.draws.log_probabilities @ slopes)
    for which, tensor in enumerate(tensors):
        direction, gradient = rng.normal(size=tensor.shape), tensor.grad.numpy()
        numeric = (loss(which, 2e-4 * direction) - loss(which, -2e-4 * direction)) / 4e-4
        assert (gradient * direction).sum() == pytest.approx(
            numeric, abs=0.03 * float(np.linalg.norm(gradient))
        )


def test_a_schedules_embedding_depends_on_its_order():
    model = model_of(JobShop([([0], [1]), ([0], [1])]))
    draws = model.draw(
        Policy(np.zeros((2, HIDDEN), np.float32), np.zeros(WEIGHTS, np.float32)),
        UNTILTED,
        np.uint64(0),
        16,
    )
    embedded = embed(torch.tensor([[3.0], [5.0]]), draws)[:, 0].tolist()
    assert {*zip(draws.choices[:, 0].tolist(), embedded, strict=True)} == {(0, 5.0), (1, 3.0)}


@each_problem
def test_training_improves_the_rollouts(problem):
    recipe = TRAINABLE[problem].recipe
    stage = replace(recipe.stages[0], steps=100, sizes=(40, 80), batch_stops=200)
    trainer = Trainer(replace(recipe, width=16, layers=1, stages=(stage,)))
    batch = random_batch(trainer.source, np.random.default_rng(9), 2000, (60, 60))

    def log_cost():
        return (
            trainer.family.sample(trainer.network, batch, 16, np.random.default_rng(0))
            .costs.log()
            .mean()
        )

    before = log_cost()
    list(trainer.run())
    assert log_cost() < before - 0.01


@each_problem
def test_a_shipped_bundle_is_what_its_recipe_and_weights_say(bundles, problem):
    bundle, recipe = bundles[problem], TRAINABLE[problem].recipe
    assert bundle.card["command"] == f"apportion train --problem {problem} --seed 0"
    for ran, stage in zip(bundle.card["stages"], recipe.stages, strict=True):
        assert ran == ran | stage.describe() | {"sizes": [*stage.sizes]}
    model = model_of(TRAINABLE[problem].generator(np.random.default_rng(0), 40))
    items, weights, _ = encode(import_network(bundle), [model])
    for served, trained in zip(
        bundle.policy.encode(model.describe()), (items, weights), strict=True
    ):
        np.testing.assert_allclose(served, trained.detach(), atol=1e-3)


@each_problem
@pytest.mark.parametrize("kind", PLACE_KINDS)
def test_draws_from_users_instances_are_smaller_and_can_be_trained_on(problem, kind):
    rng = np.random.default_rng(0)
    batch = [random_instance(rng, 90, kind, problem, constrained=True) for _ in range(12)]
    own = sort_out(
        [each for each in batch if PROBLEMS[problem].validate([each]) == [None]], None, 0
    )
    drawn = [own.draw(rng, 0) for _ in range(12)]
    assert PROBLEMS[problem].validate(drawn) == [None] * 12
    assert np.mean([*map(size_of, drawn)]) < 90
    trainer = Trainer(
        replace(TRAINABLE[problem].recipe.for_fine_tuning(), steps=2), source=own.draw
    )
    assert all(np.isfinite(each["loss"]) for each in trainer.run())
