"""The policy's weights: an encoder on the items' graph, and the scorer's small matrix."""

import torch
from torch import Tensor, nn

from apportion_models.ranking.encoder import FEATURES, NEIGHBOURS
from apportion_models.ranking.scorer import HIDDEN, LIVE


class Layer(nn.Module):
    """Updates each item from itself and its neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.update = nn.Sequential(
            nn.Linear((1 + NEIGHBOURS) * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, items: Tensor, neighbours: Tensor) -> Tensor:
        heard = nn.functional.embedding(neighbours, items).flatten(1)
        updated: Tensor = self.norm(items + self.update(torch.cat([items, heard], dim=1)))
        return updated


class Network(nn.Module):
    """Takes the arrays of a `Graph`. A batch is the disjoint union of its instances' graphs."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.input = nn.Linear(FEATURES, width)
        self.layers = nn.ModuleList(Layer(width) for _ in range(layers))
        self.output = nn.Linear(width, HIDDEN)
        self.live = nn.Parameter(0.2 * torch.randn(LIVE, HIDDEN))
        self.score = nn.Parameter(0.1 * torch.randn(HIDDEN))

    def forward(self, features: Tensor, neighbours: Tensor) -> Tensor:
        items = self.input(features)
        for layer in self.layers:
            items = layer(items, neighbours)
        encoded: Tensor = self.output(items)
        return encoded

    def scorer(self) -> Tensor:
        return torch.cat([self.live.flatten(), self.score])
