"""The embedded solver."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from loky import cpu_count

from apportion.messages import Request, Response
from apportion.solving import Solving
from apportion_models.bundle import Encoder, load_bundles
from apportion_models.gain import GainPredictor
from apportion_models.gpu.device import DEVICES, DeviceError, find_gpu
from apportion_server import engine, gain, warm_up
from apportion_server.board import Board
from apportion_server.campaign import Setting
from apportion_server.local import LocalExecutor
from apportion_server.purse import Paces
from apportion_server.tasks import Executor
from apportion_server.ticket import Ticket
from apportion_server.turns import Turns

if TYPE_CHECKING:
    from apportion_server.cluster import Cluster

_MOST_THREADS = 4096  # They are made on demand, and only `workers` of them have a turn.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Models:
    """A request keeps the ones that it started with."""

    predictors: Mapping[str, GainPredictor]
    executor: Callable[[Ticket], Executor]
    device: str = "cpu"


class Solver(Solving):
    """Solves in this process, on `workers` threads; by default, one for each core that it may use.

    `device` is "cpu", "cuda", which raises `DeviceError` if there is no usable GPU, or "auto".
    Bundles in the folder `models` replace the shipped ones. `cluster` is the address of a Dask
    scheduler, whose workers then do the long work. Models are loaded and kernels compiled here, so
    that no request pays for it. Several threads may share one solver, and take fair turns.
    """

    def __init__(
        self,
        *,
        workers: int | None = None,
        device: str = "auto",
        models: str | Path | None = None,
        cluster: str | None = None,
    ) -> None:
        self.workers = usable_cores() if workers is None else workers
        if self.workers < 1:
            raise ValueError(f"workers is {workers}; it must be at least 1")
        if device not in DEVICES:
            raise ValueError(f"device is {device!r}; it must be one of {', '.join(DEVICES)}")
        if cluster and device == "cuda":
            raise DeviceError("a cluster's workers use their CPUs")
        self.folder, self._wanted = None if models is None else Path(models), device
        self._pool = ThreadPoolExecutor(_MOST_THREADS, "apportion")
        self._turns = Turns(self.workers)
        self._paces: Paces = {}
        self._cluster: Cluster | None = None
        if cluster:
            from apportion_server import cluster as dask

            self._cluster = dask.Cluster(cluster)
        self.reload()

    @property
    def device(self) -> str:
        return self._models.device

    def reload(self) -> None:
        """Read the bundles again. If that raises, the old ones stay in service."""
        bundles = load_bundles(self.folder)
        encoders = {name: bundle.encoder for name, bundle in bundles.items()}
        local = partial(LocalExecutor, self._pool, self.workers, encoders)
        models = _Models({name: bundle.predictor for name, bundle in bundles.items()}, local)
        for request in warm_up.on_cpu():
            self._run(models, request, Ticket())
        if self._cluster:
            models = replace(models, executor=self._cluster.executors(bundles, local))
        elif self._wanted != "cpu":
            try:
                models = self._on_gpu(models, encoders)
            except DeviceError as error:
                if self._wanted == "cuda":
                    raise
                _log.info("everything runs on the CPU (%s)", error)
        self._models = models

    def _on_gpu(self, models: _Models, encoders: Mapping[str, Encoder]) -> _Models:
        name = find_gpu()
        from apportion_models.gpu.sampler import Sampler
        from apportion_server.gpu import GpuExecutor

        try:  # A first request compiles the kernels, and shows that they run.
            sampler = Sampler(encoders)
            kind = partial(GpuExecutor, self._pool, self.workers, encoders, sampler=sampler)
            trial = replace(models, executor=partial(kind, insists=True))
            self._run(trial, warm_up.on_gpu(), Ticket())
        except Exception as error:
            raise DeviceError(f"{name} cannot run the kernels: {error}") from error
        encoder = "there too" if sampler.encodes else "on the CPU, for want of its CUDA provider"
        _log.info("rollouts run on %s, ONNX Runtime %s, and search on the CPU", name, encoder)
        return _Models(models.predictors, partial(kind, insists=self._wanted == "cuda"), "cuda")

    def run(self, request: Request, ticket: Ticket | None = None) -> Response:
        """With a `ticket`, another thread can stop the request, and get its best so far."""
        ticket, models = ticket or Ticket(), self._models
        response = self._run(models, request, ticket)
        if not request.audit or request.validate_only:
            return response
        ticket.board = None
        return self._audit(models, request, response, ticket)

    def stream(self, request: Request, ticket: Ticket | None = None) -> Iterator[Response]:
        ticket = ticket or Ticket()
        ticket.board = board = Board()
        solving = self._pool.submit(self.run, request, ticket)
        try:
            while not wait([solving], board.wait).done:
                if response := board.look():
                    yield response
            yield solving.result()
        finally:
            ticket.abandon()

    def audit(self, request: Request, response: Response, ticket: Ticket) -> Response:
        """The same response, with its gain measured, unless the ticket is stopped first."""
        return self._audit(self._models, request, response, ticket)

    def _audit(self, models: _Models, request: Request, ours: Response, ticket: Ticket) -> Response:
        if ours.stop_reason not in gain.ON_BUDGET or ticket.is_stopped:
            return ours
        ticket.restart()
        even = self._run(models, gain.even_twin(request), ticket, run=1)
        if even.stop_reason not in gain.ON_BUDGET:
            return ours
        return replace(ours, gain=gain.measured(request, ours, even))

    def _run(self, models: _Models, request: Request, ticket: Ticket, run: int = 0) -> Response:
        ticket.turns = self._turns
        with ticket.turn(), closing(models.executor(ticket)) as executor:
            return engine.solve(
                request, Setting(executor, models.predictors, self._paces, ticket, run)
            )

    def close(self) -> None:
        self._pool.shutdown()
        if self._cluster:
            self._cluster.close()


def usable_cores() -> int:
    """Within the process's affinity and its container's CPU quota."""
    return int(cpu_count())
