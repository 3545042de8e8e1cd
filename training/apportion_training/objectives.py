"""Training losses. No gradient flows through a weight or a baseline."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from apportion_training.sampling import Groups

_EPSILON = 1e-8


class Objective(Protocol):
    def __call__(self, groups: Groups) -> Tensor:
        """The loss of a batch."""


@dataclass(frozen=True)
class Sspo:
    """REINFORCE against a leave-one-out baseline that favours dissimilar routes.

    After Li et al., arXiv 2608.12443.
    """

    exponent: float = 1.0
    """Of the squared distance between two routes' embeddings. Zero weighs all peers alike."""
    leader: float = 1.0
    """Multiplies the best rollout's advantage, which trains for the best of many."""

    def __call__(self, groups: Groups) -> Tensor:
        costs, embeddings = groups.costs, groups.embeddings.double()
        centred = embeddings - embeddings.mean(1, keepdim=True)
        weights = (torch.cdist(centred, centred).square() + _EPSILON) ** self.exponent
        weights.diagonal(dim1=1, dim2=2).zero_()
        baseline = (weights @ costs[..., None])[..., 0] / weights.sum(2)
        advantage = (baseline - costs) / (costs.std(1, keepdim=True) + _EPSILON)
        advantage[torch.arange(len(costs)), costs.argmin(1)] *= self.leader
        return -(advantage.float() * groups.log_probabilities).mean()


@dataclass(frozen=True)
class Rwpo:
    """Preferences over all ordered pairs of rollouts, weighted by the gap in reward.

    After Zhang et al., arXiv 2610.31239. The losing direction stays in the sum, so the best margin
    between two rollouts is finite and the policy keeps its variety.
    """

    alpha: float = 0.05
    """Scales the margin. Smaller values make a more certain policy."""
    beta: float = 0.3
    """A log-probability is divided by the number of steps to this power."""
    gap_weight: float = 0.5
    """The paper's lambda."""
    leader: float = 1.0
    """Multiplies lambda where the best rollout wins, which trains for the best of many."""

    def __call__(self, groups: Groups) -> Tensor:
        likelihood = groups.log_probabilities * groups.steps**-self.beta
        lead = groups.costs[:, None, :] - groups.costs[:, :, None]
        pairs = ~torch.eye(lead.shape[1], dtype=torch.bool)
        mean_gap = lead[:, pairs].abs().mean(1)[:, None, None]
        gaps = lead.clamp(min=0) / (mean_gap + _EPSILON)
        gaps[torch.arange(len(gaps)), groups.costs.argmin(1)] *= self.leader
        weights = 1 + self.gap_weight * gaps
        margin = self.alpha * (likelihood[:, :, None] - likelihood[:, None, :])
        return -(weights.float() * torch.nn.functional.logsigmoid(margin))[:, pairs].mean()
