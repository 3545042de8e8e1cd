"""From a recipe to a bundle: train, export, fit the predictor, validate."""

import io
import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from apportion.messages import Method
from apportion_models.bundle import DECODER, ENCODER, PREDICTOR, Encoder, save_bundle
from apportion_models.catalogue import PROBLEMS
from apportion_models.gpu.device import DeviceError, find_gpu
from apportion_models.problem import Work
from apportion_training import traces
from apportion_training.export import export_encoder
from apportion_training.generators import GENERATORS
from apportion_training.predictor import fit_predictor
from apportion_training.recipes import Recipe, TrainingError
from apportion_training.trainer import Trainer

CHECKPOINT = "checkpoint.pt"
_TRAINED_PER_TRACED = 200  # Keeps the predictor to a small share of the run.
_FEWEST_TRACED, _MOST_TRACED = 20, 600
_VALIDATION_INSTANCES, _VALIDATION_STOPS, _VALIDATION_ROLLOUTS = 128, 100, 100


def produce_bundle(
    recipe: Recipe, out: Path, report: Callable[[str, float], None], device: str = "cpu"
) -> dict[str, Any]:
    """Write the bundle and its checkpoint to `out / problem`, and return the card."""
    folder, on_gpu = out / recipe.problem, _takes_gpu(device)
    folder.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(recipe, folder / CHECKPOINT, on_gpu)
    trainer.run(lambda share: report("policy", share))
    encoder_file, encoder = export_encoder(trainer.network.cpu())
    count = min(max(trainer.instances // _TRAINED_PER_TRACED, _FEWEST_TRACED), _MOST_TRACED)
    recorded = traces.record(
        recipe.problem, encoder, count, recipe.seed, lambda share: report("predictor", share)
    )
    predictor_file, predictor_card = fit_predictor(recorded, recipe.seed)
    length = f"--minutes {recipe.minutes:g}" if recipe.steps is None else f"--steps {recipe.steps}"
    card = {
        "problem": recipe.problem,
        "command": f"apportion train --problem {recipe.problem} {length} --seed {recipe.seed}",
        "objective": type(recipe.objective).__name__.upper(),
        "recipe": asdict(recipe),
        "device": "cuda" if on_gpu else "cpu",
        "steps": trainer.steps,
        "instances": trainer.instances,
        "seconds": round(trainer.seconds, 1),
        "validation": _validate(recipe.problem, encoder),
        "predictor": predictor_card,
    }
    np.save(decoder := io.BytesIO(), encoder.decoder_weights)
    files = {ENCODER: encoder_file, DECODER: decoder.getvalue(), PREDICTOR: predictor_file}
    save_bundle(folder, card, files)
    return card


def _takes_gpu(device: str) -> bool:
    try:
        return device != "cpu" and bool(find_gpu())
    except DeviceError as error:
        if device == "cuda":
            raise TrainingError(f"--device cuda: {error}") from None
        return False


def _validate(problem: str, encoder: Encoder) -> dict[str, float]:
    """Plain rollouts on the same generated instances for every run, so that cards compare."""
    rng, objectives = np.random.default_rng([0, 0, 1]), []
    for key in range(_VALIDATION_INSTANCES):
        instance = GENERATORS[problem](rng, _VALIDATION_STOPS)
        kind, work = (
            PROBLEMS[problem],
            Work(Method.POLICY, key, _VALIDATION_ROLLOUTS, probe=True),
        )
        outcome = kind.spend(kind.prepare(instance, encoder), None, work, threading.Event())
        assert outcome.probe_costs is not None
        objectives.append((abs(outcome.progress.cost), abs(outcome.probe_costs.mean())))
    best, mean = np.mean(objectives, axis=0).round(4).tolist()
    return {f"best_of_{_VALIDATION_ROLLOUTS}_objective": best, "mean_rollout_objective": mean}
