"""From a recipe to a bundle: train, export, fit the predictor, validate."""

import io
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from apportion.messages import Method
from apportion_models.bundle import (
    DECODER,
    ENCODER,
    PREDICTOR,
    WEIGHTS,
    Bundle,
    Encoder,
    save_bundle,
)
from apportion_models.catalogue import PROBLEMS
from apportion_models.gpu.device import DeviceError, find_gpu
from apportion_models.problem import Work
from apportion_training import traces
from apportion_training.checkpoint import Checkpoint
from apportion_training.export import export_encoder, export_weights, import_network
from apportion_training.generators import GENERATORS
from apportion_training.journal import Journal
from apportion_training.own import OwnInstances
from apportion_training.predictor import fit_predictor
from apportion_training.recipes import Recipe, TrainingError
from apportion_training.trainer import Trainer

CHECKPOINT, LOGS, _LOCK = "checkpoint.pt", "logs", ".lock"
_CHECKPOINT_SECONDS = 20
_TRAINED_PER_TRACED = 150  # Keeps the predictor to a small share of a shortened run.
_FEWEST_TRACED = 12
_VALIDATION_INSTANCES, _VALIDATION_STOPS, _VALIDATION_ROLLOUTS = 128, 100, 100
Report = Callable[[str, float], None]
"""Hears the name of a phase, and the share of it that is done."""


@dataclass(frozen=True)
class Order:
    recipe: Recipe
    command: str
    """For the card."""
    start: Bundle | None = None
    own: OwnInstances | None = None
    device: str = "cpu"
    workers: int = 1


def produce_bundle(order: Order, folder: Path, report: Report) -> dict[str, Any]:
    """Write the bundle, its checkpoint and its log to `folder`, and return the card."""
    on_gpu = _takes_gpu(order.device)
    if order.start and order.start.folder.resolve() == folder.resolve():
        raise TrainingError(f"{folder} is the bundle that training starts from; use another folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK, timeout=0):
            trainer = _train(order, folder, on_gpu, report)
            card, files = _export(order, trainer, on_gpu, report)
            save_bundle(folder, card, files)
    except Timeout:
        raise TrainingError(f"another run is writing to {folder}") from None
    return card


def _train(order: Order, folder: Path, on_gpu: bool, report: Report) -> Trainer:
    recipe, start, own = order.recipe, order.start, order.own
    network = import_network(start) if start else None
    trainer = Trainer(recipe, network, own.draw if own else None, on_gpu)
    identity = {
        "seed": recipe.seed,
        "width": recipe.width,
        "layers": recipe.layers,
        "instances": own.digest if own else None,
        "starting weights": start.card["sha256"][WEIGHTS] if start else None,
        "stages": [stage.describe() for stage in recipe.stages],
    }
    checkpoint = Checkpoint(folder / CHECKPOINT, identity)
    checkpoint.restore(trainer)
    saved = time.monotonic()
    with closing(Journal(folder / LOGS, trainer)) as journal:
        for statistics in trainer.run(order.workers):
            journal.record(statistics)
            report("policy", trainer.progress)
            if time.monotonic() - saved >= _CHECKPOINT_SECONDS:
                checkpoint.save(trainer)
                saved = time.monotonic()
    checkpoint.save(trainer)
    report("policy", 1)
    return trainer


def _export(
    order: Order, trainer: Trainer, on_gpu: bool, report: Report
) -> tuple[dict[str, Any], dict[str, bytes]]:
    recipe, total, network = order.recipe, trainer.total, trainer.network.cpu()
    encoder_file, encoder = export_encoder(network)
    count = recipe.traced
    if recipe.steps or recipe.minutes:
        count = min(max(total.instances // _TRAINED_PER_TRACED, _FEWEST_TRACED), count)
    recorded = traces.record(
        trainer.source, encoder, count, recipe.seed, order.workers, partial(report, "predictor")
    )
    predictor_file, predictor_card = fit_predictor(recorded, recipe.seed)
    card = {
        "problem": recipe.problem,
        "command": order.command,
        "seed": recipe.seed,
        "network": {"width": recipe.width, "layers": recipe.layers},
        "device": "cuda" if on_gpu else "cpu",
        "steps": total.steps,
        "seconds": round(total.seconds, 1),
        "stages": [
            stage.describe() | asdict(tally) | {"seconds": round(tally.seconds, 1)}
            for stage, tally in zip(recipe.stages, trainer.tallies, strict=True)
            if tally.steps
        ],
        "validation": _validate(recipe.problem, encoder),
        "predictor": predictor_card,
    }
    if start := order.start:
        card["started_from"] = {key: start.card[key] for key in ("command", "sha256")}
    if own := order.own:
        counts = {"training": len(own.training), "held_out": len(own.held_out)}
        card["own_instances"] = counts | {"sha256": own.digest}
    np.save(decoder := io.BytesIO(), encoder.decoder_weights)
    files = {ENCODER: encoder_file, DECODER: decoder.getvalue(), PREDICTOR: predictor_file}
    return card, files | {WEIGHTS: export_weights(network)}


def _takes_gpu(device: str) -> bool:
    try:
        return device != "cpu" and bool(find_gpu())
    except DeviceError as error:
        if device == "cuda":
            raise TrainingError(f"--device cuda: {error}") from None
        return False


def _validate(problem: str, encoder: Encoder) -> dict[str, float]:
    """Plain rollouts on the same generated instances for every run, so that cards compare."""
    rng, kind, objectives = np.random.default_rng([0, 0, 1]), PROBLEMS[problem], []
    for key in range(_VALIDATION_INSTANCES):
        instance = GENERATORS[problem](rng, _VALIDATION_STOPS)
        work = Work(Method.POLICY, key, _VALIDATION_ROLLOUTS, probe=True)
        outcome = kind.spend(kind.prepare(instance, encoder), None, work)
        assert outcome.evidence is not None
        objectives.append((abs(outcome.progress.cost), abs(outcome.evidence.rollout)))
    best, mean = np.nanmean(objectives, axis=0).round(4).tolist()
    return {f"best_of_{_VALIDATION_ROLLOUTS}_objective": best, "mean_rollout_objective": mean}
