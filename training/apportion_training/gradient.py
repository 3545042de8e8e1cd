"""The gradient of one batch, in shards that can run side by side."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from apportion.instances import Instance
from apportion_training.family import Family
from apportion_training.recipes import Stage

SHARDS = 2
"""Fixed, so that a run's result does not depend on its workers."""


class Shard(NamedTuple):
    instances: int
    gradient: Tensor
    """Of the mean loss, for all the weights end to end."""
    statistics: dict[str, float]


def split(sizes: Sequence[int]) -> list[list[int]]:
    """Indices, in shards of about equal stops. A batch of one instance is one shard."""
    shards: list[list[int]] = [[] for _ in range(SHARDS)]
    for index in np.argsort(sizes, kind="stable")[::-1].tolist():
        min(shards, key=lambda shard: sum(sizes[i] for i in shard)).append(index)
    return [shard for shard in shards if shard]


def differentiate(
    family: Family[Any],
    network: nn.Module,
    reference: nn.Module,
    stage: Stage,
    on_gpu: bool,
    instances: Sequence[Instance],
    rng: np.random.Generator,
) -> Shard:
    groups = family.sample(network, instances, stage.rollouts, rng, on_gpu, reference)
    loss = stage.objective(groups)
    gradients = torch.autograd.grad(loss.value, list(network.parameters()))
    entropy = -(groups.log_probabilities / groups.steps).mean()
    statistics = {"loss": loss.value.item(), "entropy_per_step": entropy.item()}
    gradient = torch.cat([each.flatten() for each in gradients])
    return Shard(len(instances), gradient, statistics | dict(loss.statistics))


def combine(shards: Sequence[Shard]) -> Shard:
    """Its statistics include an unbiased estimate of the total variance of its gradient."""
    count = sum(shard.instances for shard in shards)
    gradient = torch.stack([shard.gradient * (shard.instances / count) for shard in shards]).sum(0)
    statistics = {
        name: sum(shard.statistics[name] * shard.instances for shard in shards) / count
        for name in shards[0].statistics
    }
    if len(shards) > 1:
        spread = sum(s.instances * (s.gradient - gradient).square().sum().item() for s in shards)
        statistics["gradient_variance"] = spread / (len(shards) - 1) / count
    return Shard(count, gradient, statistics | {"gradient_norm": gradient.norm().item()})
