"""The trained policy, as a bundle holds it: an ONNX encoder, and the decoder's weights."""

import io
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from apportion_models.jit import Array
from apportion_models.onnx_model import OnnxModel
from apportion_models.routing.neighbours import K
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.decoder import WEIGHT_ROWS, H, Policy
from apportion_models.routing.policy.features import EDGE_FEATURES, STOP_FEATURES, Features

ENCODER, DECODER = "encoder.onnx", "decoder.npy"


@dataclass(frozen=True)
class Encoder:
    model: OnnxModel
    decoder_weights: Array

    def encode(self, features: Features) -> Policy:
        edge, message = self.model.run(**features._asdict())
        return Policy(edge, message, self.decoder_weights)


def load_encoder(files: Mapping[str, bytes]) -> Encoder:
    """It is tried out, since the kernels check no bounds and must get the shapes that they
    expect."""
    encoder, n = Encoder(OnnxModel(files[ENCODER]), np.load(io.BytesIO(files[DECODER]))), 2
    shapes = (n, STOP_FEATURES), (K, n, EDGE_FEATURES)
    stops, edges = (np.zeros(shape, np.float32) for shape in shapes)
    policy = encoder.encode(Features(stops, edges, np.zeros((K, n), np.int64)))
    expected = [(n, SLOTS * H), (n, SLOTS * H), (WEIGHT_ROWS * H,)]
    if [each.shape for each in policy if each.dtype == np.float32] != expected:
        raise ValueError(f"the policy's arrays are not float32 of shapes {expected}")
    if not all(np.isfinite(each).all() for each in policy):
        raise ValueError("its outputs are not finite")
    return encoder
