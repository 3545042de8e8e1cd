"""The training loop, and the checkpoint from which it resumes."""

import pickle
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from apportion_models.terrain import survey
from apportion_training.generators import random_batch
from apportion_training.muon import Muon
from apportion_training.network import Network
from apportion_training.recipes import Recipe, TrainingError
from apportion_training.sampling import draw_on_cpu, draw_on_gpu, sample_groups

CHECKPOINT_FORMAT = 1
_CHECKPOINT_SECONDS = 20
_WARM_UP_STEPS = 20
_DECAY_SHARE = 0.7  # The rate falls linearly over this last share of the run.


class Trainer:
    """Trains a policy by `recipe`, and resumes from `checkpoint` if that file exists."""

    def __init__(self, recipe: Recipe, checkpoint: Path, on_gpu: bool = False) -> None:
        # On tensors this small, more threads gain nothing, and crawl when a core is busy.
        torch.set_num_threads(1)
        torch.manual_seed(recipe.seed)
        self.recipe = recipe
        self.network = Network(recipe.width, recipe.layers)
        if on_gpu and torch.cuda.is_available():  # A CPU build of torch still leaves the rollouts.
            self.network.cuda()
        self._draw = draw_on_gpu if on_gpu else draw_on_cpu
        self.steps, self.instances, self.seconds = 0, 0, 0.0
        self._checkpoint, self._is_warm = checkpoint, False
        weights, rate = list(self.network.parameters()), recipe.learning_rate
        self._optimisers = (
            Muon([weight for weight in weights if weight.ndim == 2], rate),
            torch.optim.Adam([weight for weight in weights if weight.ndim != 2], rate, (0.9, 0.99)),
        )
        if checkpoint.exists():
            self._restore()

    @property
    def progress(self) -> float:
        if self.recipe.steps is not None:
            return self.steps / self.recipe.steps
        return self.seconds / (60 * self.recipe.minutes)

    def run(self, report: Callable[[float], None] = lambda progress: None) -> None:
        saved = self.seconds
        while self.progress < 1:
            self.step()
            report(self.progress)
            if self.seconds - saved >= _CHECKPOINT_SECONDS:
                self.save()
                saved = self.seconds
        self.save()

    def step(self) -> None:
        recipe, started = self.recipe, time.perf_counter()
        rng = np.random.default_rng([recipe.seed, self.steps])
        batch = random_batch(recipe.problem, rng, recipe.batch_stops, recipe.sizes)
        groups = sample_groups(
            self.network, [survey(each) for each in batch], recipe.rollouts, rng, self._draw
        )
        self.network.zero_grad()
        torch.autograd.backward(recipe.objective(groups))
        # The limit is below any real gradient, so every batch weighs the same.
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1e-3, error_if_nonfinite=True)
        share = min((self.steps + 1) / _WARM_UP_STEPS, (1 - self.progress) / _DECAY_SHARE, 1)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
            optimiser.step()
        # The first step compiles the kernels, which is not training.
        self.seconds += time.perf_counter() - started if self._is_warm else 0.0
        self.steps, self.instances, self._is_warm = (
            self.steps + 1,
            self.instances + len(batch),
            True,
        )

    def save(self) -> None:
        state = {
            "format": CHECKPOINT_FORMAT,
            "recipe": asdict(self.recipe),
            "counts": (self.steps, self.instances, self.seconds),
            "network": self.network.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }
        partial = self._checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self._checkpoint)

    def _restore(self) -> None:
        try:
            state = torch.load(self._checkpoint, "cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            raise TrainingError(f"{self._checkpoint} is damaged; delete it to start anew") from None
        if state["format"] != CHECKPOINT_FORMAT:
            raise TrainingError(
                f"{self._checkpoint} has format {state['format']}; "
                f"this version reads format {CHECKPOINT_FORMAT}"
            )
        for field, value in asdict(self.recipe).items():
            if field not in ("minutes", "steps") and state["recipe"][field] != value:
                raise TrainingError(
                    f"{self._checkpoint} was trained with {field} {state['recipe'][field]}, "
                    f"not {value}; use the same, or another folder"
                )
        self.steps, self.instances, self.seconds = state["counts"]
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
