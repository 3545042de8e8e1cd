from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from apportion_models.routing.policy.decoder import OUTPUT_ROW, H
from apportion_models.routing.policy.features import describe
from apportion_training.checkpoint import Checkpoint
from apportion_training.gradient import Shard, combine
from apportion_training.objectives import OBJECTIVES, Rwpo, Tilted
from apportion_training.recipes import Recipe, Stage, TrainingError
from apportion_training.routing.data import compile_data
from apportion_training.routing.export import export_encoder
from apportion_training.routing.recipes import RECIPES
from apportion_training.routing.sampling import encode, sample_groups
from apportion_training.sources import random_batch
from apportion_training.trainer import Trainer
from apportion_training.weights import import_network

SMALL = {"sizes": (20, 40), "batch_stops": 200, "rollouts": 16}
STAGED = Recipe(
    "orienteering",
    8,
    1,
    (
        Stage("base", Rwpo(), 4, 0.01, **SMALL),
        Stage("larger", Rwpo(), 2, 0.01, (50, 60), 200, 8),
        Stage("tilted", Tilted(), 4, 0.01, **SMALL),
    ),
)


def weights(trainer):
    return torch.nn.utils.parameters_to_vector(trainer.network.parameters())


def finished(trainer, workers=1):
    list(trainer.run(workers))
    return trainer


@pytest.mark.parametrize(
    ("problem", "name"),
    [*((problem, None) for problem in RECIPES), *(("orienteering", name) for name in OBJECTIVES)],
)
def test_training_improves_the_rollouts(problem, name):
    stage = replace(RECIPES[problem].stages[0], steps=100, learning_rate=0.006, **SMALL)
    recipe = replace(RECIPES[problem], width=16, layers=1, stages=(stage,))
    trainer = Trainer(recipe.with_objective(OBJECTIVES[name]) if name else recipe)
    terrains = [
        *map(compile_data, random_batch(trainer.source, np.random.default_rng(9), 900, (30, 30)))
    ]

    def mean_cost():
        return sample_groups(trainer.network, terrains, 16, np.random.default_rng(0)).costs.mean()

    if problem == "knapsack":  # Untrained, it is greedy and all but optimal. Make it skip items.
        trainer.network.decoder.data[[0, OUTPUT_ROW * H]] = torch.tensor([1.5, 1.5])
        trainer.network.far_edge.bias.data[0] = trainer.network.own_message.bias.data[0] = 2
    before = mean_cost()
    finished(trainer)
    assert mean_cost() < before - 0.03 * abs(before)


@pytest.mark.parametrize(("steps", "shares"), [(None, [4, 2, 4]), (20, [8, 4, 8]), (1, [1, 0, 0])])
def test_stages_share_a_run_in_proportion(steps, shares):
    trainer = finished(Trainer(replace(STAGED, steps=steps)))
    assert [tally.steps for tally in trainer.stage_totals] == shares


def test_the_reference_is_frozen_where_the_tilted_stage_began():
    untilted = finished(Trainer(replace(STAGED, stages=STAGED.stages[:2])))
    _, reference, *_ = (whole := finished(Trainer(STAGED))).state_dict()["parts"]
    torch.testing.assert_close(reference, untilted.network.state_dict(), rtol=0, atol=0)
    assert not torch.equal(weights(whole), weights(untilted))


@pytest.mark.parametrize("stop", [3, 6, 8])
def test_a_run_resumed_on_other_workers_ends_as_an_unbroken_one(tmp_path, stop):
    checkpoint, first, resumed = Checkpoint(tmp_path / "a", {}), Trainer(STAGED), Trainer(STAGED)
    list(islice(first.run(), stop))
    checkpoint.save(first)
    checkpoint.restore(resumed)
    assert resumed.total.steps == stop
    assert torch.equal(weights(finished(resumed, workers=2)), weights(finished(Trainer(STAGED))))


def test_another_runs_checkpoint_or_a_damaged_one_is_refused(tmp_path):
    path, trainer = tmp_path / "checkpoint.pt", Trainer(STAGED)
    Checkpoint(path, {"seed": 0}).save(trainer)
    with pytest.raises(TrainingError, match="seed 0, not 5"):
        Checkpoint(path, {"seed": 5}).restore(trainer)
    whole, weight = path.read_bytes(), trainer.network.decoder.detach().numpy().tobytes()
    for content in (b"", whole[:500], whole.replace(weight, weight[::-1])):
        path.write_bytes(content)
        with pytest.raises(TrainingError, match="damaged"):
            Checkpoint(path, {"seed": 0}).restore(trainer)
    torch.save({"format": 2}, path)
    with pytest.raises(TrainingError, match="has format 2"):
        Checkpoint(path, {}).restore(trainer)


def test_the_gradients_variance_is_estimated_without_bias():
    rng, estimates = np.random.default_rng(0), []
    for draws in torch.from_numpy(rng.normal(5, 2, (1000, 10, 3))):
        whole = combine([Shard(len(part), part.mean(0), {}) for part in draws.split([3, 7])])
        assert torch.allclose(whole.gradient, draws.mean(0))
        estimates.append(whole.statistics["gradient_variance"])
    assert np.mean(estimates) == pytest.approx(3 * 2**2 / 10, rel=0.08)


@pytest.mark.parametrize("problem", RECIPES)
def test_a_shipped_bundle_is_what_its_recipe_and_weights_say(bundles, problem):
    bundle, recipe = bundles[problem], RECIPES[problem]
    assert bundle.card["command"] == f"apportion train --problem {problem} --seed 0"
    for ran, stage in zip(bundle.card["stages"], recipe.stages, strict=True):
        assert ran == ran | stage.describe() | {"sizes": [*stage.sizes]}
    data = compile_data(Trainer(recipe).source(np.random.default_rng(0), 40))
    served = bundle.policy.encode(describe(*data))
    edge = encode(import_network(bundle), [data]).edge.detach().numpy()
    np.testing.assert_allclose(served.edge, edge, atol=1e-3)


def test_an_export_that_differs_from_torch_is_refused():
    network = Trainer(STAGED).network
    network.far_edge.register_forward_hook(lambda *call: call[2] + torch.compiler.is_exporting())
    with pytest.raises(TrainingError, match="exported encoder differs"):
        export_encoder(network)
