"""Samples a batch with the serving kernel, and lets torch differentiate the result."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from apportion_models.jit import Array
from apportion_models.routing.constraints import TOUR
from apportion_models.routing.data import ProblemData
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.decoder import Policy
from apportion_models.routing.policy.features import describe, unite
from apportion_models.routing.policy.replay import replay
from apportion_models.routing.policy.rollout import Rollouts, most_steps, sample
from apportion_models.routing.policy.tilt import UNTILTED, new_tilt
from apportion_training.objectives import Groups
from apportion_training.routing.network import Encoding, Network


def encode(network: Network, batch_data: Sequence[ProblemData]) -> Encoding:
    """The network may be on a GPU. Its results come to the CPU, where rollouts are replayed."""
    features = unite([describe(*data) for data in batch_data])
    encoding = network(*(torch.from_numpy(each).to(network.decoder.device) for each in features))
    return Encoding(*(tensor.cpu() for tensor in encoding))


def draw_on_cpu(
    batch_data: Sequence[ProblemData], policy: Policy, keys: Array, size: int
) -> list[Rollouts]:
    """`size` rollouts of each instance. `policy` covers all their stops."""
    return [
        sample(data, own, np.ones((len(own.edge), SLOTS), np.float32), key, size)
        for data, own, key in zip(batch_data, _split(batch_data, policy), keys, strict=True)
    ]


def draw_on_gpu(
    batch_data: Sequence[ProblemData], policy: Policy, keys: Array, size: int
) -> list[Rollouts]:
    from apportion_models.routing.gpu.device_chains import DeviceChains

    biases = (np.zeros((len(data.graph.scale), SLOTS), np.float32) for data in batch_data)
    tilts = [new_tilt(bias, np.empty(0, np.uint32), np.inf) for bias in biases]
    on_device, ones = (
        DeviceChains(batch_data, policy, UNTILTED, tilts),
        np.ones(len(keys), np.int64),
    )
    on_device.draw(keys, size * ones, ones, lambda: True)
    columns = [np.split(column.copy_to_host(), len(keys)) for column in on_device.out]
    groups = []
    for data, stops, exits, steps, sizes, costs, nats in zip(batch_data, *columns, strict=True):
        # The device leaves what follows a rollout's last step as it found it.
        stops = np.where(np.arange(stops.shape[1]) < steps[:, None], stops, 0)
        stops = np.ascontiguousarray(stops[:, : most_steps(data.constraints)])
        groups.append(Rollouts(stops, exits, steps, sizes, costs.astype(np.float64), nats))
    return groups


def sample_groups(
    network: Network,
    batch_data: Sequence[ProblemData],
    size: int,
    rng: np.random.Generator,
    draw: Callable[..., list[Rollouts]] = draw_on_cpu,
    reference: Network | None = None,
    costs_of: Callable[[int, Rollouts], Array] = lambda row, group: group.costs,
) -> Groups:
    (edge, message, embedding), decoder = encode(network, batch_data), network.decoder.cpu()
    keys = rng.integers(2**64, size=len(batch_data), dtype=np.uint64)
    rollouts = draw(batch_data, _arrays(edge, message, decoder), keys, size)

    def embeddings() -> Tensor:
        routes = [
            embed_routes(embedding[span].detach(), group, data.constraints.kind == TOUR)
            for data, span, group in zip(batch_data, _spans(batch_data), rollouts, strict=True)
        ]
        return torch.stack(routes)

    return Groups(
        LogProbabilities.apply(edge, message, decoder, batch_data, rollouts),
        torch.from_numpy(np.stack([costs_of(*pair) for pair in enumerate(rollouts)])),
        torch.from_numpy(np.stack([group.steps for group in rollouts])),
        embeddings,
        lambda: judge(reference or network, batch_data, rollouts),
    )


@torch.no_grad()
def judge(
    network: Network, batch_data: Sequence[ProblemData], rollouts: Sequence[Rollouts]
) -> Tensor:
    """The log-probabilities of rollouts that another policy may have drawn."""
    edge, message, _ = encode(network, batch_data)
    policies = _split(batch_data, _arrays(edge, message, network.decoder.cpu()))
    nats = [
        replay(data, policy, group, np.zeros(len(group.costs), np.float32), policy)
        for data, policy, group in zip(batch_data, policies, rollouts, strict=True)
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
        batch_data: Sequence[ProblemData],
        rollouts: Sequence[Rollouts],
    ) -> Tensor:
        ctx.save_for_backward(edge, message, weights)
        ctx.batch_data, ctx.rollouts = batch_data, rollouts
        return torch.from_numpy(np.stack([group.log_probabilities for group in rollouts]))

    @staticmethod
    def backward(ctx: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:
        gradients = [torch.zeros_like(tensor) for tensor in ctx.saved_tensors]
        for arguments in zip(
            ctx.batch_data,
            _split(ctx.batch_data, _arrays(*ctx.saved_tensors)),
            ctx.rollouts,
            slopes[0].contiguous().numpy(),
            _split(ctx.batch_data, _arrays(*gradients)),
            strict=True,
        ):
            replay(*arguments)
        return *gradients, None, None


def _spans(batch_data: Sequence[ProblemData]) -> list[slice]:
    ends = np.cumsum([len(data.graph.scale) for data in batch_data]).tolist()
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def _arrays(*tensors: Tensor) -> Policy:
    """It shares the tensors' memory."""
    return Policy(*(tensor.detach().numpy() for tensor in tensors))


def _split(batch_data: Sequence[ProblemData], policy: Policy) -> list[Policy]:
    """Views of each instance's rows."""
    return [
        Policy(policy.edge[span], policy.message[span], policy.weights)
        for span in _spans(batch_data)
    ]
