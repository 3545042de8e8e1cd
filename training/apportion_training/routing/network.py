"""The policy's weights: a message-passing encoder, and the decoder's small matrix."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from apportion_models.routing.neighbours import K
from apportion_models.routing.policy.decoder import WEIGHT_ROWS, H
from apportion_models.routing.policy.features import EDGE_FEATURES, STOP_FEATURES


class Encoding(NamedTuple):
    edge: Tensor  # [n, SLOTS * H]
    message: Tensor  # [n, SLOTS * H]
    embedding: Tensor  # [n, width], by which SSPO compares routes


class Layer(nn.Module):
    """Updates each edge from its two ends, and then each stop from its edges."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.edge = nn.Linear(width, width, bias=False)
        self.tail = nn.Linear(width, width)
        self.head = nn.Linear(width, width, bias=False)
        self.stop = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, stops: Tensor, edges: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        heads = nn.functional.embedding(neighbours, self.head(stops))
        update = torch.relu(self.edge(edges) + heads + self.tail(stops))
        gathered = torch.cat([stops, update.sum(0) * (2 / K)], dim=1)
        return self.norm(stops + self.stop(gathered)), edges + update


class Network(nn.Module):
    """Takes the arrays of `Features`. A batch is the disjoint union of its instances' graphs."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.stop_input = nn.Linear(STOP_FEATURES, width)
        self.edge_input = nn.Linear(EDGE_FEATURES, width, bias=False)
        self.layers = nn.ModuleList(Layer(width) for _ in range(layers))
        self.near_edge = nn.Linear(width, H, bias=False)
        self.near_message = nn.Linear(width, H, bias=False)
        self.far_edge = nn.Linear(width, H)
        self.own_message = nn.Linear(width, H)
        self.decoder = nn.Parameter(0.2 * torch.randn(WEIGHT_ROWS * H))
        self.near_message.weight.data /= K

    def forward(self, stops: Tensor, edges: Tensor, neighbours: Tensor) -> Encoding:
        stops, edges = self.stop_input(stops), self.edge_input(edges)
        for layer in self.layers:
            stops, edges = layer(stops, edges, neighbours)
        return Encoding(
            _by_stop(self.near_edge(edges), self.far_edge(stops)),
            _by_stop(self.near_message(edges), self.own_message(stops)),
            stops,
        )


def _by_stop(per_neighbour: Tensor, last_slot: Tensor) -> Tensor:
    return torch.cat([per_neighbour.transpose(0, 1).flatten(1), last_slot], dim=1)
