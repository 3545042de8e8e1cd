"""The GPU's entry points. Each finds its thread's share of the work, and hands it to the steps
that the CPU runs too."""

import numpy as np

from apportion_models.cuda import cuda, gpu_kernel
from apportion_models.jit import Array
from apportion_models.routing.gpu.batch import (
    Batch,
    Draw,
    draw_row,
    update_stop_bias,
    weigh_chain_group,
)
from apportion_models.routing.policy.candidates import SLOTS, RolloutMemory
from apportion_models.routing.policy.decoder import H, Scores
from apportion_models.routing.policy.rollout import LIVE_FEATURES, Rollouts


@gpu_kernel
def draw_rows(
    batch: Batch, draw: Draw, rows: Array, first: int, last: int, unvisited: Array, orders: Array
) -> None:
    """The last two are each thread's memory: float32 [threads, n] and uint32 [threads, 2, n]."""
    thread = cuda.grid(1)
    if first + thread < last:
        memory = RolloutMemory(
            unvisited[thread],
            orders[thread, 0],
            orders[thread, 1],
            cuda.local.array(SLOTS, np.uint32),
            cuda.local.array(SLOTS, np.uint32),
            cuda.local.array(SLOTS, np.float32),
        )
        scores = Scores(
            cuda.local.array(LIVE_FEATURES, np.float32),
            cuda.local.array(H, np.float32),
            cuda.local.array(SLOTS, np.float32),
        )
        draw_row(batch, draw, rows[first + thread], memory, scores)


@gpu_kernel
def weigh_groups(batch: Batch, draw: Draw, group: int) -> None:
    if cuda.grid(1) < len(draw.keys):
        weigh_chain_group(batch, draw, group, cuda.grid(1))


@gpu_kernel
def update_biases(batch: Batch, draw: Draw, group: int) -> None:
    if cuda.grid(1) < len(batch.chain_of_stop):
        update_stop_bias(batch, draw, group, cuda.grid(1))


@gpu_kernel
def gather_rows(out: Rollouts, rows: Array, stops: Array, sizes: Array) -> None:
    thread = cuda.grid(1)
    if thread < len(rows):
        sizes[thread] = out.sizes[rows[thread]]
        for place in range(sizes[thread]):
            stops[thread, place] = out.stops[rows[thread], place]
