"""Turns a network into a bundle's files, and back. ONNX is checked against torch."""

import io
import logging
import warnings

import numpy as np
import torch
from torch import Tensor, nn

from apportion_models.bundle import Bundle, Encoder
from apportion_models.kernels.features import Features, describe
from apportion_models.onnx_model import OnnxModel
from apportion_models.terrain import survey
from apportion_training.generators import random_orienteering
from apportion_training.network import Network
from apportion_training.recipes import TrainingError

OPSET = 18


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


def export_weights(network: Network) -> bytes:
    arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    np.savez(content := io.BytesIO(), allow_pickle=False, **arrays)
    return content.getvalue()


def import_network(bundle: Bundle) -> Network:
    network, arrays = Network(**bundle.card["network"]), np.load(io.BytesIO(bundle.weights))
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
    return network


def require_parity(name: str, exported: np.ndarray, original: np.ndarray) -> None:
    error = np.abs(exported - original).max()
    if not error <= 1e-4 * np.abs(original).max() + 1e-7:
        raise TrainingError(f"the exported {name} differs from the trained one by {error:g}")


def _example(stops: int) -> Features:
    return describe(*survey(random_orienteering(np.random.default_rng(0), stops)))
