"""The training loop, which runs a recipe's stages in turn."""

import copy
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from apportion_models.registry import size_of
from apportion_training.gradient import SHARDS, combine, differentiate, split
from apportion_training.muon import Muon
from apportion_training.recipes import Recipe, Stage, TrainingError
from apportion_training.registry import TRAINABLE
from apportion_training.sources import Source, random_batch

_WARM_UP_STEPS = 20  # Over which a stage's learning rate rises.
_DECAY_SHARE = 0.7  # The rate falls linearly over this last share of a stage.


@dataclass
class StageTotals:
    steps: int = 0
    instances: int = 0
    seconds: float = 0.0


class Trainer:
    """Trains `start`, or a new network, on instances from `source` or the problem's generator."""

    def __init__(
        self,
        recipe: Recipe,
        start: nn.Module | None = None,
        source: Source | None = None,
        on_gpu: bool = False,
    ) -> None:
        # On tensors this small, torch's own threads gain nothing, and crawl when a core is busy.
        torch.set_num_threads(1)
        torch.manual_seed(recipe.seed)
        self.recipe, self.source = recipe, source or TRAINABLE[recipe.problem].generator
        self.family = TRAINABLE[recipe.problem].family
        self.network: nn.Module = (
            copy.deepcopy(start) if start else self.family.new_network(recipe.width, recipe.layers)
        )
        if on_gpu and torch.cuda.is_available():  # A CPU build of torch still leaves the rollouts.
            self.network.cuda()
        self.stage_totals = [StageTotals() for _ in recipe.stages]
        self._reference = copy.deepcopy(self.network)  # As it was when this stage began.
        self._stage, self._on_gpu, self._is_warm = 0, on_gpu, False
        weights = list(self.network.parameters())
        self._optimisers = (
            Muon([weight for weight in weights if weight.ndim == 2], 0.0),
            torch.optim.Adam([weight for weight in weights if weight.ndim != 2], 0.0, (0.9, 0.99)),
        )

    @property
    def total(self) -> StageTotals:
        return StageTotals(
            sum(totals.steps for totals in self.stage_totals),
            sum(totals.instances for totals in self.stage_totals),
            sum(totals.seconds for totals in self.stage_totals),
        )

    @property
    def progress(self) -> float:
        return self._place(1)

    def _place(self, scale: int) -> float:
        """From 0 to `scale`. It is exact where that is the run's steps."""
        recipe = self.recipe
        if recipe.minutes is not None:
            return scale * self.total.seconds / (60 * recipe.minutes)
        return scale * self.total.steps / (recipe.steps or sum(s.steps for s in recipe.stages))

    @property
    def stage(self) -> Stage:
        return self.recipe.stages[self._stage]

    def run(self, workers: int = 1) -> Iterator[dict[str, float]]:
        """Train to the end, yielding each step's statistics."""
        with ThreadPoolExecutor(SHARDS) as pool:
            while self.progress < 1:
                yield self._step(pool.map if workers > 1 and not self._on_gpu else map)

    def _step(self, spread: Callable[..., Iterator[Any]]) -> dict[str, float]:
        started, rate = time.perf_counter(), self._schedule()
        stage, totals = self.stage, self.stage_totals[self._stage]
        rng = np.random.default_rng([self.recipe.seed, self.total.steps])
        batch = random_batch(self.source, rng, stage.batch_stops, stage.sizes)
        sizes = [*map(size_of, batch)]
        shards = [[batch[i] for i in shard] for shard in split(sizes)]
        work = partial(
            differentiate, self.family, self.network, self._reference, stage, self._on_gpu
        )
        whole = combine([*spread(work, shards, rng.spawn(len(shards)))])
        self._descend(whole.gradient, rate)
        totals.steps, totals.instances = totals.steps + 1, totals.instances + len(batch)
        # The first step compiles the kernels, which is not training.
        totals.seconds += time.perf_counter() - started if self._is_warm else 0.0
        self._is_warm = True
        return whole.statistics | {"learning_rate": rate}

    def _schedule(self) -> float:
        """Move to the stage that is due, and return the learning rate."""
        ends = np.cumsum([stage.steps for stage in self.recipe.stages])
        place = self._place(int(ends[-1]))
        due = int(np.searchsorted(ends[:-1], place, side="right"))
        if due != self._stage:
            self._stage = due
            self._reference.load_state_dict(self.network.state_dict())
        warmth = (self.stage_totals[due].steps + 1) / _WARM_UP_STEPS
        left = (ends[due] - place) / self.stage.steps
        return float(self.stage.learning_rate * min(warmth, left / _DECAY_SHARE, 1))

    def _descend(self, gradient: torch.Tensor, rate: float) -> None:
        norm, weights = gradient.norm(), list(self.network.parameters())
        if not norm.isfinite():
            raise TrainingError(f"the gradient of step {self.total.steps + 1} is not finite")
        # Every batch weighs the same, unless it has next to nothing to teach.
        parts = (gradient / norm.clamp(min=1e-6)).split([weight.numel() for weight in weights])
        for weight, part in zip(weights, parts, strict=True):
            weight.grad = part.view_as(weight)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()

    def _parts(self) -> list[nn.Module | torch.optim.Optimizer]:
        return [self.network, self._reference, *self._optimisers]

    def state_dict(self) -> dict[str, Any]:
        return {
            "stage": self._stage,
            "tallies": [*map(asdict, self.stage_totals)],
            "parts": [part.state_dict() for part in self._parts()],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._stage, self.stage_totals = (
            state["stage"],
            [StageTotals(**each) for each in state["tallies"]],
        )
        for part, saved in zip(self._parts(), state["parts"], strict=True):
            part.load_state_dict(saved)
