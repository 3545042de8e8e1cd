"""The ranking policy, as the trainer sees it."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from apportion.instances import Instance
from apportion_models.ranking.encoder import (
    ENCODER,
    FEATURES,
    NEIGHBOURS,
    SCORER,
    Graph,
    load_encoder,
)
from apportion_models.ranking.model import Model
from apportion_models.ranking.problem import RankingProblem
from apportion_models.registry import PROBLEMS
from apportion_training.family import Trainable
from apportion_training.objectives import OBJECTIVES, Groups
from apportion_training.onnx_export import to_onnx
from apportion_training.parity import require_parity
from apportion_training.ranking.job_shops import random_job_shop, thinned_job_shop
from apportion_training.ranking.network import Network
from apportion_training.ranking.regions import random_region, thinned_region
from apportion_training.ranking.sampling import sample_groups
from apportion_training.recipes import Recipe, Stage


@dataclass(frozen=True)
class RankingFamily:
    """Its rollouts are drawn on the CPU, wherever its network is."""

    thin: Callable[[Instance, int, Generator], Instance]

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
        return sample_groups(network, [*map(model_of, instances)], rollouts, rng, reference)

    def export(self, network: Network) -> dict[str, bytes]:
        np.save(scorer := io.BytesIO(), network.scorer().detach().numpy())
        files = {
            ENCODER: to_onnx(network, _example(37), (0, 0), ["items"]),
            SCORER: scorer.getvalue(),
        }
        with torch.no_grad():
            expected = network(*map(torch.from_numpy, other := _example(90)))
        require_parity("encoder", load_encoder(files).encode(other).items, expected.numpy())
        return files

    def thinned(self, instance: Instance, size: int, rng: Generator) -> Instance:
        return self.thin(instance, size, rng)


def model_of(instance: Instance) -> Model:
    problem = PROBLEMS[instance.problem]
    assert isinstance(problem, RankingProblem)
    return problem.model_of(instance)


def _example(items: int) -> Graph:
    rng = np.random.default_rng(0)
    return Graph.of(
        [*rng.normal(size=(FEATURES, items))], rng.integers(items, size=(items, NEIGHBOURS))
    )


_SSPO, _SSPO_LEADER = OBJECTIVES["sspo"], OBJECTIVES["sspo-leader"]
_SHOP_STAGES = (
    Stage("base", _SSPO, 45_000, 0.005, (60, 350), 500, 16),
    Stage("larger", _SSPO_LEADER, 6000, 0.001, (200, 900), 1200, 32),
)
_REGION_STAGE = Stage("base", _SSPO, 10_000, 0.006, (50, 300), 500, 12)
TRAINABLE_RANKING = [
    Trainable(
        RankingFamily(thinned_job_shop),
        random_job_shop,
        Recipe("job_shop", 32, 2, _SHOP_STAGES, traced=800),
    ),
    Trainable(
        RankingFamily(thinned_region),
        random_region,
        Recipe("facility_location", 16, 1, (_REGION_STAGE,), traced=300),
    ),
]
