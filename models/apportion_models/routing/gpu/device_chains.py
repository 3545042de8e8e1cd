"""Chains whose data, encodings and tilts stay on the device from one draw to the next."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from apportion_models import cuda
from apportion_models.jit import Array
from apportion_models.routing.data import ProblemData
from apportion_models.routing.gpu.batch import Batch, Draw
from apportion_models.routing.gpu.kernels import draw_rows, gather_rows, update_biases, weigh_groups
from apportion_models.routing.gpu.packing import pack
from apportion_models.routing.policy.decoder import Policy
from apportion_models.routing.policy.rollout import Rollouts, most_steps
from apportion_models.routing.policy.tilt import Tilt, TiltParams


class DeviceChains:
    """`policy` covers all their stops, and may be on the device already."""

    def __init__(
        self,
        instances: Sequence[ProblemData],
        policy: Policy,
        how: TiltParams,
        tilts: Sequence[Tilt],
    ) -> None:
        self._sizes = np.array([len(data.graph.scale) for data in instances])
        self._width = max(most_steps(data.constraints) for data in instances)
        bias, _, guide, record = map(np.concatenate, zip(*tilts, strict=True))
        tilt = Tilt(
            bias,
            np.exp(bias) if how.group else np.ones_like(bias),
            guide,
            record.astype(np.float32),
        )
        how = TiltParams(how.group, *np.array(how[1:], np.float32))
        owners = np.arange(len(instances), dtype=np.int32).repeat(self._sizes)
        firsts = np.append(0, self._sizes.cumsum())
        self._batch = cuda.upload(Batch(pack(instances), policy, tilt, how, firsts, owners))
        self._starts = np.zeros(1, np.int64)
        self.out: Any = None
        """The latest draw's `Rollouts`, on the device."""

    def draw(
        self, keys: Array, counts: Array, groups: Array, goes_on: Callable[[], bool]
    ) -> list[Array]:
        """Each chain's costs: fewer than its count, if `goes_on` fails between two groups."""
        batch, rows, n = self._batch, int(counts.sum()), int(self._sizes.max())
        starts = np.append(0, counts.cumsum())
        owners = np.arange(len(counts), dtype=np.int32).repeat(counts)
        # The inverse of `group_bounds`.
        group_of_row = ((np.arange(rows) - starts[owners] + 1) * groups[owners] - 1) // counts[
            owners
        ]
        order = cuda.upload(np.argsort(group_of_row.astype(np.int16), kind="stable"))
        widths = np.bincount(group_of_row).tolist()
        self.out = None  # Frees the last draw's rows first.
        self.out = Rollouts(
            cuda.allocate((rows, self._width), np.uint32),
            cuda.allocate((rows, n), np.uint8),
            *(cuda.allocate(rows, kind) for kind in (np.int64, np.int64, np.float32, np.float32)),
        )
        draw = cuda.upload(
            Draw(keys, starts, groups, owners, self.out, cuda.allocate(rows, np.float32))
        )
        memory = (
            cuda.allocate((max(widths), n), np.float32),
            cuda.allocate((max(widths), 2, n), np.uint32),
        )
        done = 0
        for group, width in enumerate(widths):
            cuda.launch(draw_rows, width, batch, draw, order, done, done + width, *memory)
            if batch.how.group:
                cuda.launch(weigh_groups, len(counts), batch, draw, group)
                cuda.launch(update_biases, int(self._sizes.sum()), batch, draw, group)
            done += width
            cuda.wait()
            if not goes_on():
                break
        costs = self.out.costs.copy_to_host()
        drawn = np.minimum(counts * (group + 1) // groups, counts)
        self._starts = starts
        return [costs[start : start + count] for start, count in zip(starts, drawn, strict=False)]

    def routes(self, chosen: Sequence[Sequence[int]]) -> list[list[Array]]:
        """Some of each chain's rollouts in the latest draw."""
        rows = np.array(
            [s + row for s, own in zip(self._starts, chosen, strict=False) for row in own]
        )
        if not len(rows):
            return [[] for _ in chosen]
        stops = cuda.allocate((len(rows), self._width), np.uint32)
        sizes = cuda.allocate(len(rows), np.int64)
        cuda.launch(gather_rows, len(rows), self.out, cuda.upload(rows), stops, sizes)
        routes = zip(stops.copy_to_host(), sizes.copy_to_host(), strict=True)
        cut = (route[:size].copy() for route, size in routes)
        return [[next(cut) for _ in own] for own in chosen]

    def biases(self) -> list[Array]:
        return np.split(self._batch.tilt.bias.copy_to_host(), self._sizes.cumsum()[:-1])
