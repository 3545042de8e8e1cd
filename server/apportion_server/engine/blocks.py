"""Groups a batch into blocks: instances of one problem that are compiled in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from apportion.instances import Instance
from apportion_models.jit import Array
from apportion_models.problem import AnyProblem, Estimates
from apportion_models.registry import PROBLEMS

_MOST_SIZE = 2000  # Of a block's instances together, so that what is compiled stays in the cache.
# So that workers can share a small batch. Replay forbids asking how many there are.
_FEWEST_BLOCKS = 8


@dataclass(frozen=True)
class Block:
    number: int
    problem: AnyProblem
    instances: Sequence[Instance]
    estimates: Estimates


def form_blocks(
    instances: Sequence[Instance], kinds: Array, estimates: Estimates
) -> list[tuple[Block, Array]]:
    """Each with its instances' places in the batch. Those of like size go together."""
    problems = [*PROBLEMS.values()]
    if len(instances) == 1:
        return [(Block(0, problems[kinds[0]], instances, estimates), np.zeros(1, np.int64))]
    order = np.lexsort((estimates.sizes, kinds))
    sizes = estimates.sizes[order]
    most = max(min(_MOST_SIZE, sizes.sum() / _FEWEST_BLOCKS), 1)
    blocks = []
    for number, rows in enumerate(runs(order, kinds[order], (sizes.cumsum() - sizes / 2) // most)):
        own = [instances[row] for row in rows.tolist()]
        blocks.append((Block(number, problems[kinds[rows[0]]], own, estimates.of(rows)), rows))
    return blocks


def runs(values: Array, *labels: Array) -> list[Array]:
    """`values`, cut wherever one of their labels changes."""
    if len(values) < 2:
        return [values] * len(values)
    changes = np.zeros(len(values) - 1, bool)
    for each in labels:
        changes |= each[1:] != each[:-1]
    bounds = [0, *(np.flatnonzero(changes) + 1).tolist(), len(values)]
    return [values[first:last] for first, last in pairwise(bounds) if first < last]
