"""The TensorBoard log of a run."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from apportion_training.sources import random_batch
from apportion_training.trainer import Trainer


@dataclass(frozen=True)
class LogParams:
    steps_per_point: int = 20
    steps_per_trial: int = 200
    trial_stops: int = 2000
    """Of all its instances together."""
    trial_sizes: tuple[int, int] = (100, 100)
    trial_rollouts: int = 64


PARAMS = LogParams()


class TensorBoardLog:
    """Logs the steps' mean statistics, and now and then tries the policy on fixed instances."""

    def __init__(self, folder: Path, trainer: Trainer) -> None:
        # Points that a killed run logged after its last checkpoint are dropped.
        self._writer = SummaryWriter(folder, purge_step=trainer.total.steps + 1)
        self._trainer, self._recent = trainer, defaultdict[str, list[float]](list)
        rng = np.random.default_rng([0, 0, 2])
        self._trials = random_batch(trainer.source, rng, PARAMS.trial_stops, PARAMS.trial_sizes)

    def record(self, statistics: Mapping[str, float]) -> None:
        step, is_last = self._trainer.total.steps, self._trainer.progress >= 1
        for name, value in statistics.items():
            self._recent[name].append(value)
        if is_last or step % PARAMS.steps_per_point == 0:
            for name, values in self._recent.items():
                self._writer.add_scalar(f"train/{name}", fmean(values), step)
            self._recent.clear()
        if is_last or step % PARAMS.steps_per_trial == 1:
            self._try_out(step)
            self._writer.flush()

    @torch.no_grad()
    def _try_out(self, step: int) -> None:
        rng = np.random.default_rng(0)
        costs = self._trainer.family.sample(
            self._trainer.network, self._trials, PARAMS.trial_rollouts, rng
        ).costs
        for k in (1, 8, PARAMS.trial_rollouts):
            best = costs.reshape(-1, k).amin(1).mean()
            self._writer.add_scalar(f"cost/best_of_{k}", best.item(), step)

    def close(self) -> None:
        self._writer.close()
