"""Where training instances come from."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from apportion.instances import Instance
from apportion_models.registry import size_of

type Source = Callable[[Generator, int], Instance]
"""Draws an instance, of the given size if it can."""


def random_batch(
    source: Source, rng: Generator, total: int, sizes: tuple[int, int]
) -> list[Instance]:
    """Instances with log-uniform sizes, until their sizes add up to `total`."""
    batch = []
    while total > 0:
        batch.append(instance := source(rng, round(log_uniform(rng, *sizes))))
        total -= size_of(instance)
    return batch


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
