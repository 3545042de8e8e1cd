"""Checks a choice of items on the caller's own numbers. It shares no code with the kernels."""

import numpy as np
from numpy.typing import NDArray

from apportion.instances import Knapsack
from apportion_models.verification import BrokenConstraintError, exceeds, number


def verify_items(instance: Knapsack, items: NDArray[np.int64]) -> float:
    if len(np.unique(items)) < len(items):
        raise BrokenConstraintError("an item is chosen more than once")
    weights = instance.weights[items]
    if exceeds(weight := weights.sum(), instance.capacity, weights):
        raise BrokenConstraintError(
            f"the weight is {number(weight)}, over capacity {number(instance.capacity)}"
        )
    return float(instance.values[items].sum())
