"""What the trainer asks of a kind of policy. Its loop knows nothing more of any problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.random import Generator
from torch import nn

from apportion.instances import Instance
from apportion_training.objectives import Groups
from apportion_training.recipes import Recipe
from apportion_training.sources import Source


class Family[Network: nn.Module](Protocol):
    def new_network(self, width: int, layers: int) -> Network: ...

    def sample(
        self,
        network: Network,
        instances: Sequence[Instance],
        rollouts: int,
        rng: Generator,
        on_gpu: bool = False,
        reference: Network | None = None,
    ) -> Groups:
        """So many rollouts of each instance. `reference` is the frozen policy."""

    def export(self, network: Network) -> dict[str, bytes]:
        """The problem's `policy_files`, checked against the network."""

    def thinned(self, instance: Instance, size: int, rng: Generator) -> Instance:
        """A smaller instance that is like this one, for fine-tuning."""


@dataclass(frozen=True)
class Trainable:
    """How one problem's policy is trained."""

    family: Family[Any]
    generator: Source
    recipe: Recipe
