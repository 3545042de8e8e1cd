"""The message-passing policy, as the trainer sees it."""

import copy
import io
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from apportion.dispatch import Dispatch
from apportion.instances import Instance, Knapsack, Routing
from apportion_models.jit import Array
from apportion_models.registry import size_of
from apportion_models.routing.fleet.dispatch.problem import DispatchProblem
from apportion_models.routing.fleet.stages import plans_of
from apportion_models.routing.policy.encoder import DECODER, ENCODER, unlearned_encodings
from apportion_models.routing.policy.problem import Compiled
from apportion_models.routing.policy.rollout import Rollouts
from apportion_models.routing.policy.tiers import WHOLE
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


class DispatchFamily(MessagePassingFamily):
    """The policy sees a simpler fleet, but a rollout is judged by the real plan that it becomes."""

    def sample(
        self,
        network: Network,
        instances: Sequence[Any],
        rollouts: int,
        rng: Generator,
        on_gpu: bool = False,
        reference: Network | None = None,
    ) -> Groups:
        problem = DispatchProblem()
        held, batch_data = problem.view.list_data(days := problem.views_of(instances), WHOLE)
        models = problem.compiled(
            Compiled(days, held, partial(unlearned_encodings, [0]), (), (), False)
        ).models

        def costs_of(row: int, group: Rollouts) -> Array:
            drawn = [stops[:size] for stops, size in zip(group.stops, group.sizes, strict=True)]
            return np.array([plan.cost for plan in plans_of(models, [row] * rollouts, drawn)])

        draw = draw_on_gpu if on_gpu else draw_on_cpu
        return sample_groups(network, batch_data, rollouts, rng, draw, reference, costs_of)

    def thinned(self, instance: Instance, size: int, rng: Generator) -> Instance:
        """It keeps all its vehicles."""
        assert isinstance(instance, Dispatch)
        small, share = copy.copy(instance), size / size_of(instance)
        kept = rng.choice(len(small.orders), math.ceil(share * len(small.orders)), replace=False)
        small.orders = tuple(instance.orders[index] for index in np.sort(kept))
        return small


TRAINABLE_ROUTING = [
    Trainable(
        DispatchFamily() if name == Dispatch.problem else MessagePassingFamily(),
        GENERATORS[name],
        recipe,
    )
    for name, recipe in RECIPES.items()
]
