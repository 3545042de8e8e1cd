"""The embedded solver."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loky import cpu_count

from apportion.messages import Method, Request, Response
from apportion.solving import Solving
from apportion_models.bundle import load_bundles
from apportion_models.compilation import Compiler
from apportion_models.device import DEVICES, DeviceError, find_gpu
from apportion_models.prediction.gain_predictor import GainPredictor
from apportion_models.prediction.gap_predictor import GapPredictor
from apportion_models.problem import AnyProblem
from apportion_models.registry import PROBLEMS
from apportion_server.engine import gain, pipeline
from apportion_server.engine.context import RequestContext
from apportion_server.engine.fair_scheduler import FairScheduler
from apportion_server.engine.incumbents import Incumbents
from apportion_server.engine.paces import Paces
from apportion_server.engine.quality import GapPredictors
from apportion_server.engine.rounds import Resources
from apportion_server.engine.tasks import Executor
from apportion_server.executors.gpu import GpuExecutor
from apportion_server.executors.local import LocalExecutor

if TYPE_CHECKING:
    from apportion_server.executors.cluster import Cluster

_MOST_THREADS = 4096  # They are made on demand, and only `workers` of them have a turn.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Models:
    """A request keeps the ones that it started with."""

    policies: Mapping[str, Any]
    predictors: Mapping[str, GainPredictor]
    gap_predictors: Mapping[str, GapPredictor]
    executor: Callable[[RequestContext], Executor]
    device: str = "cpu"


class Solver(Solving):
    """Solves in this process, on `workers` threads; by default, one for each core that it may use.

    `device` is "cpu", "cuda", which raises `DeviceError` if there is no usable GPU, or "auto".
    Bundles in the folder `models` replace the shipped ones. `cluster` is the address of a Dask
    scheduler, whose workers then do the long work. Kernels are compiled when a request first needs
    them, before its clock starts. Several threads may share one solver, and take fair turns.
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
        self._scheduler = FairScheduler(self.workers)
        self._paces, self._compiler = Paces(), Compiler()
        self._cluster: Cluster | None = None
        if cluster:
            from apportion_server.executors import cluster as dask

            self._cluster = dask.Cluster(cluster)
        self.reload()

    @property
    def device(self) -> str:
        return self._models.device

    def reload(self) -> None:
        """Read the bundles again. If that raises, the old ones stay in service."""
        bundles = load_bundles(self.folder)
        policies = {name: bundle.policy for name, bundle in bundles.items()}
        local = partial(LocalExecutor, self._pool, self.workers, policies, self._paces)
        gaps = {name: own for name, each in bundles.items() if (own := each.gap_predictor)}
        models = _Models(
            policies, {name: each.predictor for name, each in bundles.items()}, gaps, local
        )
        if self._cluster:
            models = replace(models, executor=self._cluster.executors(bundles, local))
        elif self._wanted != "cpu":
            try:
                models = self._on_gpu(models)
            except DeviceError as error:
                if self._wanted == "cuda":
                    raise
                _log.info("everything runs on the CPU (%s)", error)
        self._models = models

    def warm_up(self, request: Request | None = None) -> None:
        """Compile or load the kernels that the request needs, or else all of them. A request does
        that for itself otherwise, before its clock starts."""
        self._compiler.prepare(self._models.policies, request)

    def _on_gpu(self, models: _Models) -> _Models:
        name, policies = find_gpu(), models.policies
        try:  # A first request compiles the kernels, and shows that they run.
            samplers = {k: s for k, p in PROBLEMS.items() if (s := p.gpu_sampler(policies[k]))}
            kind = partial(
                GpuExecutor, self._pool, self.workers, policies, self._paces, samplers=samplers
            )
            trial = _trial(PROBLEMS[next(iter(samplers))])
            self._compiler.prepare(policies, trial)
            self._run(
                replace(models, executor=partial(kind, insists=True)), trial, RequestContext()
            )
        except Exception as error:
            raise DeviceError(f"{name} cannot run the kernels: {error}") from error
        encodes = all(sampler.encodes for sampler in samplers.values())
        encoder = "there too" if encodes else "on the CPU, for want of its CUDA provider"
        _log.info("rollouts run on %s, ONNX Runtime %s, and search on the CPU", name, encoder)
        return replace(
            models, executor=partial(kind, insists=self._wanted == "cuda"), device="cuda"
        )

    def run(self, request: Request, ticket: RequestContext | None = None) -> Response:
        """With a `ticket`, another thread can stop the request, and get its best so far."""
        context, models = ticket or RequestContext(), self._models
        context.arrived += self._compiler.prepare(models.policies, request)
        response = self._run(models, request, context)
        if not request.audit or request.validate_only:
            return response
        context.incumbents = None
        return self._audit(models, request, response, context)

    def stream(self, request: Request, ticket: RequestContext | None = None) -> Iterator[Response]:
        context = ticket or RequestContext()
        context.incumbents = incumbents = Incumbents()
        solving = self._pool.submit(self.run, request, context)
        try:
            while not wait([solving], incumbents.wait).done:
                if response := incumbents.look():
                    yield response
            yield solving.result()
        finally:
            context.abandon()

    def audit(self, request: Request, response: Response, context: RequestContext) -> Response:
        """The same response, with its gain measured, unless the context is stopped first."""
        return self._audit(self._models, request, response, context)

    def _audit(
        self, models: _Models, request: Request, ours: Response, context: RequestContext
    ) -> Response:
        if ours.stop_reason not in gain.ON_BUDGET or context.is_stopped:
            return ours
        context.restart()
        even = self._run(models, gain.even_twin(request, ours), context, run=1)
        if even.stop_reason not in gain.ON_BUDGET:
            return ours
        return replace(ours, gain=gain.measured(request, ours, even))

    def _run(
        self, models: _Models, request: Request, context: RequestContext, run: int = 0
    ) -> Response:
        context.scheduler = self._scheduler
        with context.turn(), closing(models.executor(context)) as executor:
            return pipeline.solve(
                request,
                Resources(
                    executor,
                    models.predictors,
                    GapPredictors(models.gap_predictors, request.method),
                    self._paces,
                    context,
                    run,
                ),
            )

    def close(self) -> None:
        self._pool.shutdown()
        if self._cluster:
            self._cluster.close()


def _trial(problem: AnyProblem) -> Request:
    warm_up = next(each for each in problem.warm_ups() if each.method == Method.TILTED)
    return Request(warm_up.instances[:1], 2, method=Method.TILTED)


def usable_cores() -> int:
    """Within the process's affinity and its container's CPU quota."""
    return int(cpu_count())
