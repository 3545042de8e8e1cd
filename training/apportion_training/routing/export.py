"""Turns a network into a bundle's encoder. ONNX is checked against torch."""

import logging
import warnings

import numpy as np
import torch
from torch import Tensor, nn

from apportion_models.onnx_model import OnnxModel
from apportion_models.routing.policy.encoder import Encoder
from apportion_models.routing.policy.features import Features, describe
from apportion_training.parity import OPSET, require_parity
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
    served, n = _Served(network).eval(), torch.export.Dim.DYNAMIC
    traced, other = (_example(stops) for stops in (37, 90))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            served,
            tuple(map(torch.from_numpy, traced)),
            input_names=Features._fields,
            output_names=["edge", "message"],
            dynamic_shapes=({0: n}, {1: n}, {1: n}),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")  # Stack traces, with the paths of the training machine.
    serialised: bytes = model.SerializeToString()
    encoder = Encoder(OnnxModel(serialised), network.decoder.detach().numpy().copy())
    with torch.no_grad():
        expected = served(*map(torch.from_numpy, other))
    for ours, theirs in zip(encoder.encode(other), expected, strict=False):
        require_parity("encoder", ours, theirs.numpy())
    return serialised, encoder


def _example(stops: int) -> Features:
    return describe(*compile_data(random_orienteering(np.random.default_rng(0), stops)))
