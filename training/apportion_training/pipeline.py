"""From a recipe to a bundle: train, export, fit the predictor, validate."""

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
from apportion_models.budgets import Budgets
from apportion_models.bundle import PREDICTOR, WEIGHTS, Bundle, save_bundle
from apportion_models.device import DeviceError, find_gpu
from apportion_models.problem import AnyProblem
from apportion_models.registry import PROBLEMS
from apportion_training import traces
from apportion_training.checkpoint import Checkpoint
from apportion_training.gap_predictor import fit_gap_predictor
from apportion_training.gap_traces import record_gaps
from apportion_training.own import OwnInstances
from apportion_training.predictor import fit_predictor
from apportion_training.recipes import Recipe, TrainingError
from apportion_training.registry import TRAINABLE
from apportion_training.tensorboard_log import TensorBoardLog
from apportion_training.trainer import Trainer
from apportion_training.weights import export_weights, import_network

CHECKPOINT, LOGS, _LOCK = "checkpoint.pt", "logs", ".lock"
_CHECKPOINT_SECONDS = 20
_TRAINED_PER_TRACED = 150  # Keeps the predictor to a small share of a shortened run.
_FEWEST_TRACED = 12
_GAP_INSTANCES = (
    120  # A run too short to trace so many for its gain predictor fits no gap predictor.
)
_VALIDATION_INSTANCES, _VALIDATION_STOPS, _VALIDATION_ROLLOUTS = 128, 100, 100
Report = Callable[[str, float], None]
"""Hears the name of a phase, and the share of it that is done."""


@dataclass(frozen=True)
class TrainingRun:
    recipe: Recipe
    command: str
    """For the card."""
    start: Bundle | None = None
    own: OwnInstances | None = None
    device: str = "cpu"
    workers: int = 1


def produce_bundle(run: TrainingRun, folder: Path, report: Report) -> dict[str, Any]:
    """Write the bundle, its checkpoint and its log to `folder`, and return the card."""
    on_gpu = _takes_gpu(run.device)
    if run.start and run.start.folder.resolve() == folder.resolve():
        raise TrainingError(f"{folder} is the bundle that training starts from; use another folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK, timeout=0):
            trainer = _train(run, folder, on_gpu, report)
            card, files = _export(run, trainer, on_gpu, report)
            save_bundle(folder, card, files)
    except Timeout:
        raise TrainingError(f"another run is writing to {folder}") from None
    return card


def _train(run: TrainingRun, folder: Path, on_gpu: bool, report: Report) -> Trainer:
    recipe, start, own = run.recipe, run.start, run.own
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
    with closing(TensorBoardLog(folder / LOGS, trainer)) as log:
        for statistics in trainer.run(run.workers):
            log.record(statistics)
            report("policy", trainer.progress)
            if time.monotonic() - saved >= _CHECKPOINT_SECONDS:
                checkpoint.save(trainer)
                saved = time.monotonic()
    checkpoint.save(trainer)
    report("policy", 1)
    return trainer


def _export(
    run: TrainingRun, trainer: Trainer, on_gpu: bool, report: Report
) -> tuple[dict[str, Any], dict[str, bytes]]:
    recipe, total, network = run.recipe, trainer.total, trainer.network.cpu()
    problem, files = PROBLEMS[recipe.problem], trainer.family.export(network)
    policy = problem.load_policy(files)
    count = recipe.traced
    if recipe.steps or recipe.minutes:
        count = min(max(total.instances // _TRAINED_PER_TRACED, _FEWEST_TRACED), count)
    recorded = traces.record(
        trainer.source, policy, count, recipe.seed, run.workers, partial(report, "predictor")
    )
    predictor_file, predictor_card = fit_predictor(recorded, recipe.seed)
    card = {
        "problem": recipe.problem,
        "architecture": problem.architecture,
        "command": run.command,
        "seed": recipe.seed,
        "network": {"width": recipe.width, "layers": recipe.layers},
        "device": "cuda" if on_gpu else "cpu",
        "steps": total.steps,
        "seconds": round(total.seconds, 1),
        "stages": [
            stage.describe() | asdict(totals) | {"seconds": round(totals.seconds, 1)}
            for stage, totals in zip(recipe.stages, trainer.stage_totals, strict=True)
            if totals.steps
        ],
        "validation": _validate(problem, policy),
        "predictor": predictor_card,
    }
    if count >= _GAP_INSTANCES:
        points = record_gaps(
            trainer.source, policy, _GAP_INSTANCES, recipe.seed, run.workers, partial(report, "gap")
        )
        card |= {"gap": fitted} if (fitted := fit_gap_predictor(points)) else {}
    report("gap", 1)
    if start := run.start:
        card["started_from"] = {key: start.card[key] for key in ("command", "sha256")}
    if own := run.own:
        counts = {"training": len(own.training), "held_out": len(own.held_out)}
        card["own_instances"] = counts | {"sha256": own.digest}
    return card, files | {PREDICTOR: predictor_file, WEIGHTS: export_weights(network)}


def _takes_gpu(device: str) -> bool:
    try:
        return device != "cpu" and bool(find_gpu())
    except DeviceError as error:
        if device == "cuda":
            raise TrainingError(f"--device cuda: {error}") from None
        return False


def _validate(problem: AnyProblem, policy: Any) -> dict[str, float]:
    """Plain rollouts on the same generated instances for every run, so that cards compare."""
    rng, rows = np.random.default_rng([0, 0, 1]), np.arange(_VALIDATION_INSTANCES)
    batch = [TRAINABLE[problem.name].generator(rng, _VALIDATION_STOPS) for _ in rows]
    budgets = Budgets.of(Method.POLICY, rows.tolist(), _VALIDATION_ROLLOUTS, probe=True)
    outcomes = problem.improve(problem.compile(batch, policy), rows, [None] * len(rows), budgets)
    assert outcomes.probe is not None
    costs = [solution.cost for solution in outcomes.solutions], outcomes.probe.rollout
    best, mean = np.nanmean(np.abs(costs), axis=1).round(4).tolist()
    return {f"best_of_{_VALIDATION_ROLLOUTS}_objective": best, "mean_rollout_objective": mean}
