"""The embedded solver."""

import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from apportion.instances import Instance, Knapsack, Orienteering, Tsp, VehicleRouting
from apportion.messages import Method, Request, Response
from apportion.places import Matrix
from apportion.solving import Solving
from apportion_models.bundle import load_bundles
from apportion_models.gpu.device import DEVICES, DeviceError, find_gpu
from apportion_models.kernels.exact import EXACT_STOPS
from apportion_server import engine, gain
from apportion_server.campaign import Setting
from apportion_server.local import LocalExecutor
from apportion_server.tasks import Executor

_log = logging.getLogger(__name__)


class Solver(Solving):
    """Solves in this process, on `workers` threads; by default, one for each core.

    `device` is "cpu", "cuda", which raises `DeviceError` if there is no usable GPU, or "auto".
    Bundles in the folder `models` replace the shipped ones. Models are loaded and kernels compiled
    here, so that no request pays for it. Several threads may share one solver.
    """

    def __init__(
        self, *, workers: int | None = None, device: str = "auto", models: str | Path | None = None
    ) -> None:
        self.workers = usable_cores() if workers is None else workers
        if self.workers < 1:
            raise ValueError(f"workers is {workers}; it must be at least 1")
        if device not in DEVICES:
            raise ValueError(f"device is {device!r}; it must be one of {', '.join(DEVICES)}")
        bundles = load_bundles(None if models is None else Path(models))
        self._encoders = {name: bundle.encoder for name, bundle in bundles.items()}
        self._predictors = {name: bundle.predictor for name, bundle in bundles.items()}
        self._pool = ThreadPoolExecutor(self.workers, "apportion-worker")
        self._executor: Callable[..., Executor] = LocalExecutor
        self.device = "cpu"
        try:
            if device != "cpu":
                self._start_gpu(insists=device == "cuda")
        except DeviceError as error:
            if device == "cuda":
                raise
            _log.info("everything runs on the CPU (%s)", error)
        self._warm_up()

    def _start_gpu(self, insists: bool) -> None:
        name = find_gpu()
        from apportion_models.gpu.sampler import Sampler
        from apportion_server.gpu import GpuExecutor

        try:  # A first request compiles the kernels, and shows that they run.
            sampler = Sampler(self._encoders)
            self._executor = partial(GpuExecutor, sampler=sampler, insists=True)
            points = np.random.default_rng(0).random((EXACT_STOPS + 1, 2))
            self.solve([Tsp(points)], sample_budget=2, method=Method.TILTED)
        except Exception as error:
            self._executor = LocalExecutor
            raise DeviceError(f"{name} cannot run the kernels: {error}") from error
        self._executor, self.device = partial(GpuExecutor, sampler=sampler, insists=insists), "cuda"
        encoder = "there too" if sampler.encodes else "on the CPU, for want of its CUDA provider"
        _log.info("rollouts run on %s, ONNX Runtime %s, and search on the CPU", name, encoder)

    def run(
        self,
        request: Request,
        arrived: float | None = None,
        cancelled: threading.Event | None = None,
    ) -> Response:
        """`arrived` is when the request's clock started, by `time.monotonic`. Setting `cancelled`
        ends the request early, with the best answers so far."""
        arrived = time.monotonic() if arrived is None else arrived
        cancelled = cancelled or threading.Event()
        response = self._run(self._executor, request, arrived, cancelled)
        return self.audit(request, response, cancelled) if request.audit else response

    def audit(self, request: Request, response: Response, cancelled: threading.Event) -> Response:
        """The same response, with its gain measured, unless that is cancelled."""
        even = self._run(self._executor, gain.even_twin(request), time.monotonic(), cancelled, 1)
        if cancelled.is_set():
            return response
        return replace(response, gain=gain.measured(request, response, even))

    def _run(
        self,
        kind: Callable[..., Executor],
        request: Request,
        arrived: float,
        cancelled: threading.Event,
        run: int = 0,
    ) -> Response:
        executor = kind(self._pool, self.workers, self._encoders, cancelled)
        return engine.solve(request, Setting(executor, self._predictors, cancelled, run), arrived)

    def close(self) -> None:
        self._pool.shutdown()

    def _warm_up(self) -> None:
        """Reach every kernel, with every type of argument that it will get."""
        rng = np.random.default_rng(0)
        points, roads, ones = rng.random((130, 2)), rng.random((60, 60)), np.ones(130)
        roads[0, 1], demands = np.inf, np.arange(20.0)
        batch: list[Instance] = [
            Tsp(points[:4]),
            Tsp(points),
            Tsp(Matrix(roads)),
            Orienteering(points, ones, 8.0, required_stops=range(14)),
            # Nothing proves that these loads do not fit, so the search tries to pack them.
            VehicleRouting(points[:20], 2 * demands, 95, max_vehicles=4),
            Knapsack(points[:, 0], points[:, 1], 10),
        ]
        for request in (Request(batch), Request(batch, time_limit=1e-9)):
            self._run(LocalExecutor, request, time.monotonic(), threading.Event())


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
