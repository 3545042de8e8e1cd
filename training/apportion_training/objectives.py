"""Training losses. No gradient flows through a weight or a baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

_EPSILON = 1e-8
_LARGEST_RATIO = 10  # A cost may be zero, or the penalty for breaking a constraint.


class Groups(NamedTuple):
    """What an objective may use: m rollouts of each of b instances."""

    log_probabilities: Tensor  # [b, m], the only field with a gradient
    costs: Tensor  # [b, m]
    steps: Tensor  # [b, m]
    embeddings: Callable[[], Tensor]  # [b, m, width]
    reference: Callable[[], Tensor]  # [b, m], the log-probabilities under the frozen policy


class Loss(NamedTuple):
    value: Tensor
    statistics: tuple[tuple[str, float], ...] = ()
    """Names and values, for the log."""


class Objective(Protocol):
    def __call__(self, groups: Groups) -> Loss:
        """The mean loss of a batch's instances."""


@dataclass(frozen=True)
class Sspo:
    """REINFORCE against a leave-one-out baseline that favours dissimilar routes.

    After Li et al., arXiv 2608.12443.
    """

    exponent: float = 1.0
    """Of the squared distance between two routes' embeddings. Zero weighs all peers alike."""
    leader: float = 1.0
    """Multiplies the best rollout's advantage, which trains for the best of many."""

    def __call__(self, groups: Groups) -> Loss:
        costs, embeddings = groups.costs, groups.embeddings().double()
        centred = embeddings - embeddings.mean(1, keepdim=True)
        weights = (torch.cdist(centred, centred).square() + _EPSILON) ** self.exponent
        weights.diagonal(dim1=1, dim2=2).zero_()
        weights /= weights.sum(2, keepdim=True)
        scores = _standardised(costs)
        advantage = (weights @ scores[..., None])[..., 0] - scores
        advantage[torch.arange(len(costs)), costs.argmin(1)] *= self.leader
        peers = weights.square().sum(2).reciprocal().mean().item()
        value = -(advantage.float() * groups.log_probabilities).mean()
        return Loss(value, (("effective_peers", peers),))


@dataclass(frozen=True)
class Rwpo:
    """Preferences over pairs of rollouts, weighted by the gap in reward.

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
    ordered: bool = False
    """Leaves out the losing direction."""
    exponential: bool = False
    """The margin itself, in place of Bradley-Terry's log sigmoid of it."""

    def __call__(self, groups: Groups) -> Loss:
        likelihood = groups.log_probabilities * groups.steps**-self.beta
        scores = _standardised(groups.costs)
        lead = scores[:, None, :] - scores[:, :, None]
        pairs = ~torch.eye(lead.shape[1], dtype=torch.bool)
        mean_gap = lead[:, pairs].abs().mean(1)[:, None, None]
        gaps = lead.clamp(min=0) / (mean_gap + _EPSILON)
        gaps[torch.arange(len(gaps)), scores.argmin(1)] *= self.leader
        weights = (1 + self.gap_weight * gaps) * (lead > 0 if self.ordered else pairs)
        margin = self.alpha * (likelihood[:, :, None] - likelihood[:, None, :])
        preference = margin if self.exponential else logsigmoid(margin)
        return Loss(-(weights.float() * preference).sum() / (len(gaps) * pairs.sum()))


@dataclass(frozen=True)
class BestAnchor:
    """The best rollout is preferred to others of evenly spaced ranks. After arXiv 2503.07580."""

    rivals: int = 8

    def __call__(self, groups: Groups) -> Loss:
        size = groups.costs.shape[1]
        ranks = torch.linspace(0, size - 1, min(self.rivals + 1, size)).round().long()
        chosen = groups.costs.argsort(dim=1, stable=True)[:, ranks]
        amounts = groups.costs.gather(1, chosen).abs()
        ratios = (amounts[:, 1:] / amounts[:, :1]).nan_to_num(1.0)
        # A prize is a negative cost, so there the best rollout has the larger amount.
        ratios = ratios.maximum(1 / ratios).clamp(max=_LARGEST_RATIO)
        likelihood = (groups.log_probabilities / groups.steps).gather(1, chosen)
        return Loss(-logsigmoid(ratios.float() * (likelihood[:, :1] - likelihood[:, 1:])).mean())


@dataclass(frozen=True)
class Tilted:
    """RWPO's last stage: imitate the rollouts that are good, and likely under a frozen policy."""

    prior: float = 0.25
    """The weight of that likelihood, beside the reward's 1."""

    def __call__(self, groups: Groups) -> Loss:
        scores = self.prior * _standardised(groups.reference()) - _standardised(groups.costs)
        return Loss(-(scores.softmax(1).float() * groups.log_probabilities).sum(1).mean())


def _standardised(values: Tensor) -> Tensor:
    """Within each instance, in any units. Differences that are only rounding stay near zero."""
    centred, size = values - values.mean(1, keepdim=True), values.abs().amax(1, keepdim=True)
    return (centred / (centred.std(1, keepdim=True) + _EPSILON * size)).nan_to_num()


OBJECTIVES: dict[str, Objective] = {
    "sspo": Sspo(),
    "sspo-leader": Sspo(leader=8),
    "leave-one-out": Sspo(exponent=0),
    "leader": Sspo(exponent=0, leader=8),
    "rwpo": Rwpo(),
    "rwpo-leader": Rwpo(alpha=0.065, gap_weight=0.4, leader=16),
    "rwpo-ordered": Rwpo(ordered=True),
    "rwpo-exponential": Rwpo(exponential=True),
    "preference": Rwpo(beta=0, gap_weight=0, ordered=True),
    "best-anchor": BestAnchor(),
}
"""Those that can train a policy from nothing. Three of the controls are special cases."""
