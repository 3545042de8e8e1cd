"""The trained policy, as a bundle holds it: an ONNX encoder, and the decoder's weights."""

import io
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from apportion_models.jit import Array
from apportion_models.onnx_model import OnnxModel
from apportion_models.routing.data_list import DataList
from apportion_models.routing.neighbours import K
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.chain_batch import Encodings
from apportion_models.routing.policy.decoder import WEIGHT_ROWS, H, Policy, nearest_neighbour_policy
from apportion_models.routing.policy.features import (
    EDGE_FEATURES,
    STOP_FEATURES,
    Features,
    describe_rows,
    new_features,
)

ENCODER, DECODER = "encoder.onnx", "decoder.npy"
_TOGETHER_STOPS = 400  # Of small instances in one run. With more, the layers outgrow the cache.
_SLICE_STOPS = 6000  # Of a large instance in one run. Fewer would be outnumbered by those around.
_MOST_HOPS = 64


@dataclass(frozen=True)
class Encoder:
    model: OnnxModel
    decoder_weights: Array

    def encode(self, features: Features) -> Policy:
        edge, message = self.model.run(**features._asdict())
        return Policy(edge, message, self.decoder_weights)

    def encode_all(self, held: DataList, sizes: Sequence[int], stop_at: float) -> Encodings:
        """Small instances go through the network together, as one graph, and a large one in slices.
        If that is not done by `stop_at`, the nearest-neighbour rule stands in."""
        starts = [0, *accumulate(sizes)]
        bands = [start // _TOGETHER_STOPS for start in starts[:-1]]
        cuts = [row for row, band in enumerate(bands) if not row or band != bands[row - 1]]
        firsts, parts = np.array(starts), []
        for first, last in pairwise([*cuts, len(sizes)]):
            features = describe_rows(held, firsts, first, last)
            if len(features.stops) <= _SLICE_STOPS:
                parts.append(self.encode(features))
                continue
            for start in range(0, len(features.stops), _SLICE_STOPS):
                if time.monotonic() > stop_at:
                    return unlearned_encodings(sizes)
                parts.append(self._encode_slice(features, slice(start, start + _SLICE_STOPS)))
        if len(parts) == 1:
            return Encodings(parts[0], firsts)
        edges, messages, _ = zip(*parts, strict=True)
        policy = Policy(np.concatenate(edges), np.concatenate(messages), self.decoder_weights)
        return Encodings(policy, firsts)

    def _encode_slice(self, features: Features, own: slice) -> Policy:
        """With all the stops from which a message can reach them, so that nothing changes."""
        stops, edges, neighbours = features
        is_heard = np.zeros(len(stops), bool)
        is_heard[own] = True
        for _ in range(self._hops):
            is_heard[neighbours[:, is_heard.nonzero()[0]]] = True
        heard, places = is_heard.nonzero()[0], np.maximum(is_heard.cumsum() - 1, 0)
        near = Features(stops[heard], edges.take(heard, 1), places[neighbours.take(heard, 1)])
        edge, message, weights = self.encode(near)
        return Policy(edge[places[own]], message[places[own]], weights)

    @cached_property
    def _hops(self) -> int:
        """The network's layers: how far back along a path a change spreads."""
        n = _MOST_HOPS + 1
        stops, edges, neighbours = new_features(n)
        neighbours[:] = np.minimum(np.arange(n) + 1, n - 1)
        edges[:] = np.random.default_rng(0).random(edges.shape)
        before = self.encode(Features(stops, edges, neighbours)).message
        stops[-1] = 1
        is_changed = self.encode(Features(stops, edges, neighbours)).message != before
        return n - 1 - int(is_changed.any(axis=1).argmax())


def unlearned_encodings(sizes: Sequence[int]) -> Encodings:
    """A nearest-neighbour rule, which is the same at every stop."""
    return Encodings(nearest_neighbour_policy(max(sizes)), np.zeros(len(sizes), np.int64))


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
