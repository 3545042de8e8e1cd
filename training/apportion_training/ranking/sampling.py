"""Samples a batch with the serving kernel, and lets torch differentiate the result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from apportion_models.arrays import Key
from apportion_models.jit import Array
from apportion_models.ranking.model import Model
from apportion_models.ranking.scorer import NO_REPLAY, UNTILTED, Draws, Policy, Replay, new_draws
from apportion_training.objectives import Groups
from apportion_training.ranking.network import Network


class Group(NamedTuple):
    """One instance's rollouts."""

    model: Model
    rows: slice
    """Of the batch's encoding."""
    key: Key
    draws: Draws

    def policy(self, items: Tensor, weights: Tensor) -> Policy:
        return _policy(items, weights, self.rows)

    def replay(self, policy: Policy, slopes: Array, gradient: Policy) -> Array:
        """Returns the log-probabilities under this policy."""
        again = new_draws(len(slopes), self.model.items, 0)._replace(picks=self.draws.picks)
        self.model.roll_out(policy, UNTILTED, self.key, again, Replay(slopes, gradient))
        return again.log_probabilities


def _policy(items: Tensor, weights: Tensor, rows: slice) -> Policy:
    """It shares the tensors' memory."""
    return Policy(items.detach().numpy()[rows], weights.detach().numpy())


def encode(network: Network, models: Sequence[Model]) -> tuple[Tensor, Tensor, list[slice]]:
    """The items' encodings, the scorer's weights, and each instance's rows."""
    graphs = [model.describe() for model in models]
    ends = np.cumsum([len(graph.features) for graph in graphs]).tolist()
    spans = [*map(slice, [0, *ends], ends, strict=False)]
    features = np.concatenate([graph.features for graph in graphs])
    neighbours = np.concatenate(
        [g.neighbours + s.start for g, s in zip(graphs, spans, strict=True)]
    )
    items = network(
        *(torch.from_numpy(each).to(network.live.device) for each in (features, neighbours))
    )
    return items.cpu(), network.scorer().cpu(), spans


def sample_groups(
    network: Network,
    models: Sequence[Model],
    size: int,
    rng: np.random.Generator,
    reference: Network | None = None,
) -> Groups:
    items, weights, spans = encode(network, models)
    keys = rng.integers(2**64, size=len(models), dtype=np.uint64)
    groups = [
        Group(model, rows, key, model.draw(_policy(items, weights, rows), UNTILTED, key, size))
        for model, rows, key in zip(models, spans, keys, strict=True)
    ]
    return Groups(
        LogProbabilities.apply(items, weights, groups),
        torch.from_numpy(np.stack([group.draws.costs for group in groups])),
        torch.from_numpy(np.stack([group.draws.steps for group in groups])).clamp(min=1),
        lambda: torch.stack([embed(items[g.rows].detach(), g.draws) for g in groups]),
        lambda: judge(reference or network, groups),
    )


def embed(items: Tensor, draws: Draws) -> Tensor:
    """A solution is the mean of the items' encodings, weighted by its values. For sites that is the
    mean of the open ones. Every schedule has every operation, but its values are their starts, so
    its embedding depends on its order."""
    values = torch.from_numpy(draws.values)
    return values @ items / values.sum(1, keepdim=True).clamp(min=1e-6)


@torch.no_grad()
def judge(network: Network, groups: Sequence[Group]) -> Tensor:
    """The log-probabilities of rollouts that another policy may have drawn."""
    items, weights, _ = encode(network, [group.model for group in groups])
    none = np.zeros(len(groups[0].draws.costs), np.float32)
    nats = [
        group.replay(group.policy(items, weights), none, NO_REPLAY.gradient) for group in groups
    ]
    return torch.from_numpy(np.stack(nats))


class LogProbabilities(torch.autograd.Function):
    """Forward, what the kernel reported; backward, a replay of the same rollouts."""

    @staticmethod
    def forward(ctx: Any, items: Tensor, weights: Tensor, groups: Sequence[Group]) -> Tensor:
        ctx.save_for_backward(items, weights)
        ctx.groups = groups
        return torch.from_numpy(np.stack([group.draws.log_probabilities for group in groups]))

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        gradients = [*map(torch.zeros_like, ctx.saved_tensors)]
        for group, own in zip(ctx.groups, slopes[0].contiguous().numpy(), strict=True):
            group.replay(group.policy(*ctx.saved_tensors), own, group.policy(*gradients))
        return *gradients, None
