"""The message-passing policy, as the trainer sees it."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from apportion.instances import Instance, Knapsack, Routing
from apportion_models.routing.policy.encoder import DECODER, ENCODER
from apportion_training.family import Trainable
from apportion_training.objectives import Groups
from apportion_training.routing.data import compile_data
from apportion_training.routing.export import export_encoder
from apportion_training.routing.generators import GENERATORS
from apportion_training.routing.network import Network
from apportion_training.routing.recipes import RECIPES
from apportion_training.routing.sampling import draw_on_cpu, draw_on_gpu, sample_groups
from apportion_training.routing.thinning import thinned


class MessagePassingFamily:
    def new_network(self, width: int, layers: int) -> Network:
        return Network(width, layers)

    def sample(
        self,
        network: Network,
        instances: Sequence[Instance],
        rollouts: int,
        rng: Generator,
        on_gpu: bool = False,
        reference: Network | None = None,
    ) -> Groups:
        draw = draw_on_gpu if on_gpu else draw_on_cpu
        return sample_groups(
            network, [*map(compile_data, instances)], rollouts, rng, draw, reference
        )

    def export(self, network: Network) -> dict[str, bytes]:
        serialised, encoder = export_encoder(network)
        np.save(decoder := io.BytesIO(), encoder.decoder_weights)
        return {ENCODER: serialised, DECODER: decoder.getvalue()}

    def thinned(self, instance: Instance, size: int, rng: Generator) -> Instance:
        assert isinstance(instance, Routing | Knapsack)
        return thinned(instance, size, rng)


TRAINABLE_ROUTING = [
    Trainable(MessagePassingFamily(), GENERATORS[name], recipe) for name, recipe in RECIPES.items()
]
