"""Turns a network into a bundle's encoder. ONNX is checked against torch."""

import numpy as np
import torch
from torch import Tensor, nn

from apportion_models.onnx_model import OnnxModel
from apportion_models.routing.policy.encoder import Encoder
from apportion_models.routing.policy.features import Features, describe
from apportion_training.onnx_export import to_onnx
from apportion_training.parity import require_parity
from apportion_training.routing.data import compile_data
from apportion_training.routing.generators import random_orienteering
from apportion_training.routing.network import Network


class _Served(nn.Module):
    """The network without the embeddings, which only training uses."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, stops: Tensor, edges: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        edge, message, _ = self.network(stops, edges, neighbours)
        return edge, message


def export_encoder(network: Network) -> tuple[bytes, Encoder]:
    """The ONNX file, and the encoder that serves it."""
    served, traced, other = _Served(network), _example(37), _example(90)
    serialised = to_onnx(served, traced, (0, 1, 1), ["edge", "message"])
    encoder = Encoder(OnnxModel(serialised), network.decoder.detach().numpy().copy())
    with torch.no_grad():
        expected = served(*map(torch.from_numpy, other))
    for ours, theirs in zip(encoder.encode(other), expected, strict=False):
        require_parity("encoder", ours, theirs.numpy())
    return serialised, encoder


def _example(stops: int) -> Features:
    return describe(*compile_data(random_orienteering(np.random.default_rng(0), stops)))
