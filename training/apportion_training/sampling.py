"""Samples a batch with the serving kernel, and lets torch differentiate the result."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from apportion_models.kernels.decoder import Policy
from apportion_models.kernels.features import describe, unite
from apportion_models.kernels.jit import Array
from apportion_models.kernels.replay import replay
from apportion_models.kernels.rollout import Rollouts, most_steps, sample
from apportion_models.kernels.rules import TOUR
from apportion_models.kernels.tilt import UNTILTED, new_tilt
from apportion_models.kernels.walk import SLOTS, Terrain
from apportion_training.network import Encoding, Network


class Groups(NamedTuple):
    """What an objective may use: m rollouts of each of b instances."""

    log_probabilities: Tensor  # [b, m], the only field with a gradient
    costs: Tensor  # [b, m]
    steps: Tensor  # [b, m]
    embeddings: Callable[[], Tensor]  # [b, m, width]
    reference: Callable[[], Tensor]  # [b, m], the log-probabilities under the frozen policy


def encode(network: Network, terrains: Sequence[Terrain]) -> Encoding:
    """The network may be on a GPU. Its results come to the CPU, where rollouts are replayed."""
    features = unite([describe(*terrain) for terrain in terrains])
    encoding = network(*(torch.from_numpy(each).to(network.decoder.device) for each in features))
    return Encoding(*(tensor.cpu() for tensor in encoding))


def draw_on_cpu(
    terrains: Sequence[Terrain], policy: Policy, keys: Array, size: int
) -> list[Rollouts]:
    """`size` rollouts of each terrain. `policy` covers all their stops."""
    return [
        sample(terrain, own, np.ones((len(own.edge), SLOTS), np.float32), key, size)
        for terrain, own, key in zip(terrains, _split(terrains, policy), keys, strict=True)
    ]


def draw_on_gpu(
    terrains: Sequence[Terrain], policy: Policy, keys: Array, size: int
) -> list[Rollouts]:
    from apportion_models.gpu.resident import Resident

    biases = (np.zeros((len(terrain.graph.scale), SLOTS), np.float32) for terrain in terrains)
    tilts = [new_tilt(bias, np.empty(0, np.uint32), np.inf) for bias in biases]
    resident, ones = Resident(terrains, policy, UNTILTED, tilts), np.ones(len(keys), np.int64)
    resident.draw(keys, size * ones, ones, lambda: True)
    columns = [np.split(column.copy_to_host(), len(keys)) for column in resident.out]
    groups = []
    for terrain, stops, exits, steps, sizes, costs, nats in zip(terrains, *columns, strict=True):
        # The device leaves what follows a rollout's last step as it found it.
        stops = np.where(np.arange(stops.shape[1]) < steps[:, None], stops, 0)
        stops = np.ascontiguousarray(stops[:, : most_steps(terrain.rules)])
        groups.append(Rollouts(stops, exits, steps, sizes, costs.astype(np.float64), nats))
    return groups


def sample_groups(
    network: Network,
    terrains: Sequence[Terrain],
    size: int,
    rng: np.random.Generator,
    draw: Callable[..., list[Rollouts]] = draw_on_cpu,
    reference: Network | None = None,
) -> Groups:
    (edge, message, embedding), decoder = encode(network, terrains), network.decoder.cpu()
    keys = rng.integers(2**64, size=len(terrains), dtype=np.uint64)
    rollouts = draw(terrains, _arrays(edge, message, decoder), keys, size)

    def embeddings() -> Tensor:
        routes = [
            embed_routes(embedding[span].detach(), group, terrain.rules.kind == TOUR)
            for terrain, span, group in zip(terrains, _spans(terrains), rollouts, strict=True)
        ]
        return torch.stack(routes)

    return Groups(
        LogProbabilities.apply(edge, message, decoder, terrains, rollouts),
        torch.from_numpy(np.stack([group.costs for group in rollouts])),
        torch.from_numpy(np.stack([group.steps for group in rollouts])),
        embeddings,
        lambda: judge(reference or network, terrains, rollouts),
    )


@torch.no_grad()
def judge(network: Network, terrains: Sequence[Terrain], rollouts: Sequence[Rollouts]) -> Tensor:
    """The log-probabilities of rollouts that another policy may have drawn."""
    edge, message, _ = encode(network, terrains)
    policies = _split(terrains, _arrays(edge, message, network.decoder.cpu()))
    nats = [
        replay(terrain, policy, group, np.zeros(len(group.costs), np.float32), policy)
        for terrain, policy, group in zip(terrains, policies, rollouts, strict=True)
    ]
    return torch.from_numpy(np.stack(nats))


def embed_routes(embedding: Tensor, rollouts: Rollouts, is_tour: bool) -> Tensor:
    """A tour is the mean product of its edges' ends; a selection is the mean of its stops."""
    stops = torch.nn.functional.embedding(
        torch.from_numpy(rollouts.stops.view(np.int32)), embedding
    )
    if is_tour:
        return (stops * stops.roll(1, dims=1)).mean(1)
    sizes = torch.from_numpy(rollouts.sizes)[:, None]
    shares = (torch.arange(stops.shape[1]) < sizes) / sizes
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
            _split(ctx.terrains, _arrays(*ctx.saved_tensors)),
            ctx.rollouts,
            slopes[0].contiguous().numpy(),
            _split(ctx.terrains, _arrays(*gradients)),
            strict=True,
        ):
            replay(*arguments)
        return *gradients, None, None


def _spans(terrains: Sequence[Terrain]) -> list[slice]:
    ends = np.cumsum([len(terrain.graph.scale) for terrain in terrains]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _arrays(*tensors: Tensor) -> Policy:
    """It shares the tensors' memory."""
    return Policy(*(tensor.detach().numpy() for tensor in tensors))


def _split(terrains: Sequence[Terrain], policy: Policy) -> list[Policy]:
    """Views of each instance's rows."""
    return [
        Policy(policy.edge[span], policy.message[span], policy.weights) for span in _spans(terrains)
    ]
