"""An untrained attention model in the shape of Kool, van Hoof and Welling's, as a yardstick for
rollouts a second. An instance's rollouts share its keys and values."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

_WIDTH, _HEADS, _LAYERS, _CLIP = 128, 8, 3, 10


class AttentionModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layer = nn.TransformerEncoderLayer(_WIDTH, _HEADS, 512, dropout=0, batch_first=True)
        self.encoder = nn.Sequential(nn.Linear(2, _WIDTH), nn.TransformerEncoder(layer, _LAYERS))
        self.project = nn.Linear(_WIDTH, 5 * _WIDTH, bias=False)
        self.combine = nn.Linear(_WIDTH, _WIDTH, bias=False)

    @torch.inference_mode()
    def forward(self, points: Tensor, rollouts: int) -> Tensor:
        """From points [b, n, 2] to tours [b, rollouts, n]."""
        (b, n, _), device = points.shape, points.device
        keys, values, targets, as_first, as_last = self.project(self.encoder(points)).chunk(5, 2)
        keys, values = _by_head(keys), _by_head(values)
        stop = torch.randint(n, (b, rollouts), device=device)
        instances = torch.arange(b, device=device)[:, None]
        context, tour = as_first[instances, stop], [stop]
        unvisited = torch.ones(b, rollouts, n, dtype=torch.bool, device=device)
        for _ in range(n - 1):
            unvisited.scatter_(2, stop[..., None], False)
            query = _by_head(context + as_last[instances, stop])
            glimpse = scaled_dot_product_attention(query, keys, values, unvisited[:, None])
            scores = self.combine(glimpse.transpose(1, 2).flatten(2)) @ targets.mT / _WIDTH**0.5
            noisy = _CLIP * scores.tanh() - torch.empty_like(scores).exponential_().log()
            stop = noisy.masked_fill(~unvisited, -torch.inf).argmax(2)
            tour.append(stop)
        return torch.stack(tour, 2)


def _by_head(tensor: Tensor) -> Tensor:
    return torch.unflatten(tensor, 2, (_HEADS, -1)).transpose(1, 2)
