"""The trained policy, as a bundle holds it: an ONNX encoder, and the scorer's weights."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apportion_models.jit import Array
from apportion_models.onnx_model import OnnxModel
from apportion_models.ranking.scorer import HIDDEN, WEIGHTS, Policy

ENCODER, SCORER = "encoder.onnx", "scorer.npy"
FEATURES = 16
NEIGHBOURS = 6


class Graph(NamedTuple):
    """What the encoder sees of an instance."""

    features: Array  # float32 [items, FEATURES]
    neighbours: Array  # int64 [items, NEIGHBOURS]; each column has weights of its own

    @classmethod
    def of(cls, features: list[Array | float], neighbours: Array) -> Graph:
        """From up to FEATURES columns."""
        table = np.zeros((len(neighbours), FEATURES), np.float32)
        for column, values in enumerate(features):
            table[:, column] = values
        return cls(table, np.ascontiguousarray(neighbours, np.int64))


@dataclass(frozen=True)
class Encoder:
    model: OnnxModel
    weights: Array

    def encode(self, graph: Graph) -> Policy:
        (items,) = self.model.run(**graph._asdict())
        return Policy(items, self.weights)


def load_encoder(files: Mapping[str, bytes]) -> Encoder:
    """It is tried out, since the kernels check no bounds."""
    encoder = Encoder(OnnxModel(files[ENCODER]), np.load(io.BytesIO(files[SCORER])))
    policy, expected = (
        encoder.encode(Graph.of([], np.zeros((2, NEIGHBOURS)))),
        [(2, HIDDEN), (WEIGHTS,)],
    )
    if [
        each.shape for each in policy if each.dtype == np.float32 and np.isfinite(each).all()
    ] != expected:
        raise ValueError(f"the policy's arrays are not finite float32 of shapes {expected}")
    return encoder
