"""Samples a batch with the serving kernel, and lets torch differentiate the result."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from apportion_models.kernels.decoder import Policy
from apportion_models.kernels.features import describe
from apportion_models.kernels.replay import replay
from apportion_models.kernels.rollout import Rollouts, sample
from apportion_models.kernels.walk import SLOTS, Terrain
from apportion_training.network import Encoding, Network


class Groups(NamedTuple):
    """What an objective may use: m rollouts of each of b instances."""

    log_probabilities: Tensor  # [b, m], the only field with a gradient
    costs: Tensor  # [b, m]
    steps: Tensor  # [b, m]
    embeddings: Tensor  # [b, m, width]


def encode(network: Network, terrains: Sequence[Terrain]) -> Encoding:
    features = [describe(*terrain) for terrain in terrains]
    spans = _spans(terrains)
    neighbours = [f.neighbours + span.start for f, span in zip(features, spans, strict=True)]
    encoding: Encoding = network(
        torch.from_numpy(np.concatenate([f.stops for f in features])),
        torch.from_numpy(np.concatenate([f.edges for f in features], axis=1)),
        torch.from_numpy(np.concatenate(neighbours, axis=1)),
    )
    return encoding


def sample_groups(
    network: Network, terrains: Sequence[Terrain], size: int, rng: np.random.Generator
) -> Groups:
    edge, message, embedding = encode(network, terrains)
    policies = _split(terrains, edge, message, network.decoder)
    rollouts = [
        sample(terrain, policy, np.ones((len(policy.edge), SLOTS), np.float32), key, size)
        for terrain, policy, key in zip(
            terrains,
            policies,
            rng.integers(2**64, size=len(terrains), dtype=np.uint64),
            strict=True,
        )
    ]
    routes = [
        embed_routes(embedding[span].detach(), group, terrain.rules.visit_all)
        for terrain, span, group in zip(terrains, _spans(terrains), rollouts, strict=True)
    ]
    return Groups(
        LogProbabilities.apply(edge, message, network.decoder, terrains, rollouts),  # type: ignore[no-untyped-call]
        torch.from_numpy(np.stack([group.costs for group in rollouts])),
        torch.from_numpy(np.stack([group.steps for group in rollouts])),
        torch.stack(routes),
    )


def embed_routes(embedding: Tensor, rollouts: Rollouts, visit_all: bool) -> Tensor:
    """A tour is the mean product of its edges' ends; a selection is the mean of its stops."""
    stops = torch.nn.functional.embedding(
        torch.from_numpy(rollouts.stops.view(np.int32)), embedding
    )
    if visit_all:
        return (stops * stops.roll(1, dims=1)).mean(1)
    sizes = torch.from_numpy(rollouts.sizes)[:, None]
    shares = (torch.arange(len(embedding)) < sizes) / sizes
    return (shares[:, None] @ stops)[:, 0]


class LogProbabilities(torch.autograd.Function):
    """Forward, what the kernel reported; backward, a replay of the same rollouts."""

    @staticmethod
    def forward(
        ctx: Any,
        edge: Tensor,
        message: Tensor,
        weights: Tensor,
        terrains: Sequence[Terrain],
        rollouts: Sequence[Rollouts],
    ) -> Tensor:
        ctx.save_for_backward(edge, message, weights)
        ctx.terrains, ctx.rollouts = terrains, rollouts
        return torch.from_numpy(np.stack([group.log_probabilities for group in rollouts]))

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        gradients = [torch.zeros_like(tensor) for tensor in ctx.saved_tensors]
        for arguments in zip(
            ctx.terrains,
            _split(ctx.terrains, *ctx.saved_tensors),
            ctx.rollouts,
            slopes[0].contiguous().numpy(),
            _split(ctx.terrains, *gradients),
            strict=True,
        ):
            replay(*arguments)
        return *gradients, None, None


def _spans(terrains: Sequence[Terrain]) -> list[slice]:
    ends = np.cumsum([len(terrain.graph.scale) for terrain in terrains]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _split(
    terrains: Sequence[Terrain], edge: Tensor, message: Tensor, weights: Tensor
) -> list[Policy]:
    """Views of each instance's rows, which share the tensors' memory."""
    edges, messages, decoder = (tensor.detach().numpy() for tensor in (edge, message, weights))
    return [Policy(edges[span], messages[span], decoder) for span in _spans(terrains)]
