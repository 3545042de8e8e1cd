"""An instance that is proven optimal needs no more. Its part of the budget goes to the others."""

import numpy as np

from apportion.places import Floats
from apportion_models.jit import Array
from apportion_server.allocation.rule import Counts, Round, whole_shares


def without_proven(plan: Round, prices: Floats, proven: Array) -> Round:
    if not proven.any():
        return plan
    kept = plan.samples * ~proven if plan.samples[~proven].any() else ~proven / prices
    scale = float(plan.samples @ prices) / (float(kept @ prices) or 1)
    return plan._replace(samples=kept * scale)


def handed_on(left: Counts, planned: Counts, proven: Array) -> Counts:
    """What they have left of a round is shared as that round was."""
    if not (spare := int(left[proven].sum())) or proven.all():
        return np.asarray(left * ~proven)
    weights = planned * ~proven if planned[~proven].any() else ~proven
    return np.asarray(left * ~proven + whole_shares(spare, weights.astype(float)))
