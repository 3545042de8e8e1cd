"""The embedded solver."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from apportion.instances import Instance, Matrix, Orienteering, Tsp
from apportion.messages import Allocation, Method, Request, Response
from apportion.solving import Solving
from apportion_models.bundle import load_bundles
from apportion_server import engine
from apportion_server.campaign import Setting
from apportion_server.local import LocalExecutor


class Solver(Solving):
    """Solves in this process, on `workers` threads; by default, one for each core.

    Bundles in the folder `models` replace the shipped ones. Models are loaded and kernels compiled
    here, so that no request pays for it. Several threads may share one solver.
    """

    def __init__(self, *, workers: int | None = None, models: str | Path | None = None) -> None:
        self.workers = _usable_cores() if workers is None else workers
        if self.workers < 1:
            raise ValueError(f"workers is {workers}; it must be at least 1")
        bundles = load_bundles(None if models is None else Path(models))
        self._encoders = {name: bundle.encoder for name, bundle in bundles.items()}
        self._predictors = {name: bundle.predictor for name, bundle in bundles.items()}
        self._pool = ThreadPoolExecutor(self.workers, "apportion-worker")
        self._warm_up()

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
        executor = LocalExecutor(self._pool, self.workers, self._encoders, cancelled)
        return engine.solve(request, Setting(executor, self._predictors, cancelled), arrived)

    def close(self) -> None:
        self._pool.shutdown()

    def _warm_up(self) -> None:
        """Reach every kernel, with every type of argument that it will get."""
        points = np.random.default_rng(0).random((130, 2))
        roads = np.random.default_rng(0).random((100, 100))
        roads[0, 1] = np.inf
        batch: list[Instance] = [Tsp(points[:4]), Tsp(points), Tsp(Matrix(roads))]
        batch.append(Orienteering(points, points[:, 0], 8.0))
        for method in Method:
            self.solve(batch, method=method, allocation=Allocation.EVEN)
        self.solve(batch)
        self.solve(batch, time_limit=1e-9)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
