"""Fits both learned rules for a workload, never on an instance that they will be judged on."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.inspection import permutation_importance

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.jit import Array
from apportion_models.onnx_model import OnnxModel
from apportion_models.prediction.gain_predictor import GainPredictor
from apportion_server.allocation.learned import BatchPredictor
from apportion_training.audit.costs import Workload
from apportion_training.audit.curves import PROBE_FEATURES, best_of_k, probe_features
from apportion_training.audit.replay import traces_of
from apportion_training.audit.rules import PROBE_SHARE, boosted
from apportion_training.examples import examples_of
from apportion_training.predictor import fit

_PROBES, _TRACES = 2000, 6000  # In all, over a workload's instances and their orderings.


@dataclass(frozen=True)
class Fitted:
    """Instance i is predicted by the models that were fitted on `sources[groups[i]]`."""

    sources: list[Workload]
    groups: Array
    trees: list[GradientBoostingRegressor]

    @classmethod
    def of(cls, workload: Workload, train: Workload | None, samples: int, seed: int) -> Fitted:
        """With no other instances to train on, each half of these is predicted from the other."""
        rng = np.random.default_rng(seed)
        if train is not None:
            judged = {row.tobytes() for row in workload.costs}
            train = train.where(np.array([row.tobytes() not in judged for row in train.costs]))
        if not train:
            groups = rng.permutation(len(workload)) % 2
            sources = [workload.where(groups != group) for group in (0, 1)]
        else:
            sources, groups = [train], np.zeros(len(workload), np.int64)
        trees = [boosted(*_probes(each, samples, rng), seed % 2**32) for each in sources]
        return cls(sources, groups, trees)

    def score(self, features: Floats) -> Floats:
        """Of the paper's learned rule."""
        scores = np.array([trees.predict(features) for trees in self.trees])
        return np.asarray(scores[self.groups, np.arange(len(features))])

    def predictor(self, seed: int) -> BatchPredictor:
        """Of the default rule."""
        rng, predictors = np.random.default_rng(seed), []
        for source in self.sources:
            traces = traces_of(source, -(-_TRACES // len(source)), rng)
            model = OnnxModel(fit(examples_of(traces), seed))
            predictors.append(GainPredictor(model, {Method.POLICY.name: 1.0}))
        return BatchPredictor(predictors, self.groups, Method.POLICY)

    def importance(self, workload: Workload, samples: int, seed: int) -> dict[str, float]:
        """The R² that the paper's predictor loses on unseen instances if a feature is shuffled."""
        rng, losses = np.random.default_rng(seed), []
        for group, trees in enumerate(self.trees):
            unseen = _probes(workload.where(self.groups == group), samples, rng)
            shuffled = permutation_importance(
                trees, *unseen, n_repeats=3, random_state=seed % 2**32
            )
            losses.append(shuffled.importances_mean)
        return dict(zip(PROBE_FEATURES, np.mean(losses, axis=0).tolist(), strict=True))


def _probes(workload: Workload, samples: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The features of random probes, and the gap from a probe's best to the best of all."""
    size, repeats = max(round(PROBE_SHARE * samples), 2), -(-_PROBES // len(workload))
    ends = best_of_k(workload.gaps(workload.costs), (size, workload.costs.shape[1]))
    probes = [rng.permuted(workload.costs, axis=1)[:, :size] for _ in range(repeats)]
    return probe_features(np.vstack(probes)), np.tile(ends[:, 0] - ends[:, 1], repeats)
