"""Draws the rollouts of many chains at once, in slices that fit the device."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from apportion_models import cuda
from apportion_models.control import Control
from apportion_models.jit import Array
from apportion_models.routing.gpu.device_chains import DeviceChains
from apportion_models.routing.policy.candidates import SLOTS
from apportion_models.routing.policy.chain import STEPS_PER_DRAW, Chain
from apportion_models.routing.policy.decoder import H, Policy
from apportion_models.routing.policy.encoder import Encoder
from apportion_models.routing.policy.features import Features, unite
from apportion_models.routing.policy.tilt import count_groups, new_tilt


@dataclass(frozen=True)
class DrawParams:
    first_slice_bytes: int = 2**30
    """Of device memory. It also bounds a launch to some 1e8 steps, between looks at the clock."""
    bytes_per_step: int = 24
    bytes_per_stop: int = 12_000
    """Mostly the encoder's layers."""
    wide_draws: int = 8
    """A long chain makes about this many draws, wider than on the CPU and with no more groups."""
    most_draw_steps: int = 2**22
    first_timed_draw: int = 32
    """In rollouts, under a time limit."""
    timed_growth: int = 8
    """The most that a draw is larger than the one before it."""


PARAMS = DrawParams()
_log = logging.getLogger(__name__)


@dataclass
class DrawRequest:
    """Rollouts for one chain, and what came of them."""

    chain: Chain
    rollouts: int
    keep: int
    """Of the best different routes."""
    features: Features | None
    """Where the encoder runs on the GPU."""
    encode: Callable[[], Policy]
    """On the CPU."""
    routes: dict[float, Array] = field(default_factory=dict)
    drawn: int = 0

    @property
    def per_draw(self) -> int:
        n = self.chain.n
        return max(
            STEPS_PER_DRAW // n,
            min(self.rollouts // PARAMS.wide_draws, PARAMS.most_draw_steps // n),
            1,
        )


class Drawer:
    """A chain's rollouts depend on its request alone, so a smaller slice changes no answer."""

    def __init__(self, encoder: Encoder) -> None:
        self._weights, self._slice_bytes = encoder.decoder_weights, PARAMS.first_slice_bytes
        self.model = None if cuda.SIMULATED else encoder.model.on_gpu()
        """The encoder, if it runs on the GPU too."""

    def fill(self, requests: Sequence[DrawRequest], stop_at: float, control: Control) -> None:
        """All are of one method. One that does not fit alone gets no rollouts."""
        waiting = sorted(requests, key=lambda request: -request.chain.n)
        while waiting and not control.is_stopped:
            n, now = waiting[0].chain.n, time.monotonic()  # Rows are padded to the widest.
            sizes = [_bytes(request, n) for request in waiting]
            count = max(int(np.searchsorted(np.cumsum(sizes), self._slice_bytes, "right")), 1)
            some, share = waiting[:count], sum(sizes[:count]) / sum(sizes)
            keys = [request.chain.keys_used for request in some]
            try:
                with cuda.memory_errors():
                    self._fill_slice(some, now + share * (stop_at - now), control)
            except MemoryError:
                for request, used in zip(some, keys, strict=True):
                    request.drawn, request.routes = 0, {}
                    request.chain.keys_used, request.chain.rollout_costs = used, []
                if count > 1:
                    self._slice_bytes = sum(sizes[:count]) // 2
                    continue
            waiting = waiting[count:]

    def _fill_slice(
        self, requests: Sequence[DrawRequest], stop_at: float, control: Control
    ) -> None:
        chains = [request.chain for request in requests]
        tilts, how = (
            [new_tilt(chain.bias, *chain.guide()) for chain in chains],
            chains[0].tilt_params,
        )
        on_device = DeviceChains([c.data for c in chains], self._encode(requests), how, tilts)
        wanted, widest = (
            np.array([getattr(each, f) for each in requests]) for f in ("rollouts", "per_draw")
        )
        most_groups = np.array([count_groups(how, max(STEPS_PER_DRAW // c.n, 512)) for c in chains])
        # Against the clock, chains advance in step, by draws that grow to fit the time.
        level = (
            PARAMS.first_timed_draw
            if stop_at < math.inf and not chains[0].allowance.probe
            else math.inf
        )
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
            costs = on_device.draw(keys, counts, groups, goes_on)
            _collect(requests, costs, on_device)
            left -= [len(own) for own in costs]
            now = time.monotonic()
            if control.is_stopped or now + looks[-1] - looks[-2] >= stop_at:
                break
            looks.append(now)
            if level < math.inf:
                level = min(
                    level * min(PARAMS.timed_growth, (stop_at - now) / (now - started) / 2), 2**31
                )
        for chain, bias in zip(chains, on_device.biases(), strict=True):
            chain.bias = bias

    def _encode(self, requests: Sequence[DrawRequest]) -> Policy:
        """An encoder that fails on the GPU runs on the CPU from then on. The rollouts stay."""
        if model := self.model:
            graph = unite([each.features for each in requests if each.features is not None])
            outputs = [cuda.allocate((len(graph.stops), SLOTS * H), np.float32) for _ in range(2)]
            try:
                with cuda.memory_errors():
                    model.run_into(outputs, **graph._asdict())
                return Policy(outputs[0], outputs[1], self._weights)
            except MemoryError:
                raise
            except Exception as error:  # ONNX Runtime's classes have no other base.
                _log.warning("The encoder failed on the GPU, and moves to the CPU: %r", error)
                self.model = None
        edges, messages, _ = zip(*(each.encode() for each in requests), strict=True)
        return Policy(np.concatenate(edges), np.concatenate(messages), self._weights)


def _bytes(request: DrawRequest, n: int) -> int:
    rows, stops = min(request.rollouts, request.per_draw), request.chain.n
    matrix = 4 * n * len(request.chain.data.metric.matrix)
    return rows * n * PARAMS.bytes_per_step + stops * PARAMS.bytes_per_stop + matrix


def _collect(
    requests: Sequence[DrawRequest], costs: Sequence[Array], on_device: DeviceChains
) -> None:
    """Fetch only the routes that are among each request's best so far."""
    chosen = []
    for request, own in zip(requests, costs, strict=True):
        request.drawn += len(own)
        request.chain.note_rollouts(own)
        if request.keep > 1:
            rows = np.unique(own, return_index=True)[1][: request.keep].tolist()
        else:
            rows = [own.argmin()] if len(own) else []
        worst = max(request.routes) if len(request.routes) >= request.keep else math.inf
        chosen.append([row for row in rows if own[row] < worst])
    for request, own, rows, routes in zip(
        requests, costs, chosen, on_device.routes(chosen), strict=True
    ):
        request.routes |= dict(zip(own[rows].tolist(), routes, strict=True))
        request.routes = dict(sorted(request.routes.items())[: request.keep])
