"""Draws the rollouts of many chains at once, in slices that fit the device."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from apportion_models.bundle import Encoder
from apportion_models.chain import STEPS_PER_DRAW, Chain
from apportion_models.control import Control
from apportion_models.gpu.resident import Resident
from apportion_models.kernels import cuda
from apportion_models.kernels.decoder import H, Policy
from apportion_models.kernels.features import Features, unite
from apportion_models.kernels.jit import Array
from apportion_models.kernels.tilt import count_groups, new_tilt
from apportion_models.kernels.walk import SLOTS

_FIRST_SLICE_BYTES = 2**30  # It also bounds a launch to some 1e8 steps, between looks at the clock.
_BYTES_PER_STEP, _BYTES_PER_STOP = 24, 12_000  # The second is mostly the encoder's layers.
# A long chain makes wider draws than on the CPU, with no more groups.
_WIDE_DRAWS, _MOST_DRAW_STEPS = 8, 2**22
_FIRST_TIMED_DRAW, _TIMED_GROWTH = 32, 8


@dataclass
class Order:
    """Rollouts for one chain, and what came of them."""

    chain: Chain
    rollouts: int
    keep: int
    """Of the best different routes."""
    features: Features | None
    """Where the encoder runs on the GPU."""
    routes: dict[float, Array] = field(default_factory=dict)
    drawn: int = 0

    @property
    def per_draw(self) -> int:
        n = self.chain.n
        return max(STEPS_PER_DRAW // n, min(self.rollouts // _WIDE_DRAWS, _MOST_DRAW_STEPS // n), 1)


class Sampler:
    """A chain's rollouts depend on its order alone, so a smaller slice changes no answer."""

    def __init__(self, encoders: Mapping[str, Encoder]) -> None:
        self._encoders, self._slice_bytes = encoders, _FIRST_SLICE_BYTES
        self._models = {}
        for name, encoder in encoders.items():
            if cuda.SIMULATED or (model := encoder.model.on_gpu()) is None:
                break
            self._models[name] = model

    @property
    def encodes(self) -> bool:
        """Whether the encoders run on the GPU too."""
        return len(self._models) == len(self._encoders)

    def fill(self, problem: str, orders: Sequence[Order], stop_at: float, control: Control) -> None:
        """All are of one problem and method. One that does not fit alone gets no rollouts."""
        waiting = sorted(orders, key=lambda order: -order.chain.n)
        while waiting and not control.is_stopped:
            n, now = waiting[0].chain.n, time.monotonic()  # Rows are padded to the widest.
            sizes = [_bytes(order, n) for order in waiting]
            count = max(int(np.searchsorted(np.cumsum(sizes), self._slice_bytes, "right")), 1)
            some, share = waiting[:count], sum(sizes[:count]) / sum(sizes)
            keys = [order.chain.keys_used for order in some]
            try:
                with cuda.memory_errors():
                    self._fill_slice(problem, some, now + share * (stop_at - now), control)
            except MemoryError:
                for order, used in zip(some, keys, strict=True):
                    order.drawn, order.routes = 0, {}
                    order.chain.keys_used, order.chain.rollout_costs = used, []
                if count > 1:
                    self._slice_bytes = sum(sizes[:count]) // 2
                    continue
            waiting = waiting[count:]

    def _fill_slice(
        self, problem: str, orders: Sequence[Order], stop_at: float, control: Control
    ) -> None:
        chains = [order.chain for order in orders]
        tilts, how = [new_tilt(chain.bias, *chain.guide()) for chain in chains], chains[0].tilting
        resident = Resident([c.terrain for c in chains], self._encode(problem, orders), how, tilts)
        wanted, widest = (
            np.array([getattr(o, f) for o in orders]) for f in ("rollouts", "per_draw")
        )
        most_groups = np.array([count_groups(how, max(STEPS_PER_DRAW // c.n, 512)) for c in chains])
        # Against the clock, chains advance in step, by draws that grow to fit the time.
        level = _FIRST_TIMED_DRAW if stop_at < math.inf and not chains[0].work.probe else math.inf
        left, pace = wanted.copy(), wanted / [chain.n for chain in chains]
        looks = [time.monotonic()]

        def goes_on() -> bool:
            looks.append(time.monotonic())
            return not control.is_stopped and 2 * looks[-1] - looks[-2] < stop_at

        while left.any():
            started = time.monotonic()
            counts = np.minimum(
                np.minimum(left, widest), np.ceil(level * pace / pace.mean())
            ).astype(int)
            groups = np.minimum(
                [count_groups(how, count) for count in counts.tolist()], most_groups
            )
            keys = np.array(
                [c.new_key() if k else 0 for c, k in zip(chains, counts, strict=True)], np.uint64
            )
            costs = resident.draw(keys, counts, groups, goes_on)
            _collect(orders, costs, resident)
            left -= [len(own) for own in costs]
            now = time.monotonic()
            if control.is_stopped or now + looks[-1] - looks[-2] >= stop_at:
                break
            looks.append(now)
            if level < math.inf:
                level = min(
                    level * min(_TIMED_GROWTH, (stop_at - now) / (now - started) / 2), 2**31
                )
        for chain, bias in zip(chains, resident.biases(), strict=True):
            chain.bias = bias

    def _encode(self, problem: str, orders: Sequence[Order]) -> Policy:
        weights = self._encoders[problem].decoder_weights
        features = [order.features for order in orders if order.features is not None]
        if not features:
            edges, messages, _ = zip(*(o.chain.prepared.encode() for o in orders), strict=True)
            return Policy(np.concatenate(edges), np.concatenate(messages), weights)
        graph = unite(features)
        outputs = [cuda.allocate((len(graph.stops), SLOTS * H), np.float32) for _ in range(2)]
        self._models[problem].run_into(outputs, **graph._asdict())
        return Policy(outputs[0], outputs[1], weights)


def _bytes(order: Order, n: int) -> int:
    rows, stops = min(order.rollouts, order.per_draw), order.chain.n
    matrix = 4 * n * len(order.chain.terrain.metric.matrix)
    return rows * n * _BYTES_PER_STEP + stops * _BYTES_PER_STOP + matrix


def _collect(orders: Sequence[Order], costs: Sequence[Array], resident: Resident) -> None:
    """Fetch only the routes that are among each order's best so far."""
    chosen = []
    for order, own in zip(orders, costs, strict=True):
        order.drawn += len(own)
        order.chain.note_rollouts(own)
        if order.keep > 1:
            rows = np.unique(own, return_index=True)[1][: order.keep].tolist()
        else:
            rows = [own.argmin()] if len(own) else []
        worst = max(order.routes) if len(order.routes) >= order.keep else math.inf
        chosen.append([row for row in rows if own[row] < worst])
    for order, own, rows, routes in zip(
        orders, costs, chosen, resident.routes(chosen), strict=True
    ):
        order.routes |= dict(zip(own[rows].tolist(), routes, strict=True))
        order.routes = dict(sorted(order.routes.items())[: order.keep])
