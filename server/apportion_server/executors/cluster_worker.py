"""What runs on a Dask worker."""

import asyncio
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker

from apportion_models.compilation import Compiler
from apportion_server.engine.context import RequestContext
from apportion_server.engine.paces import Paces
from apportion_server.engine.tasks import Task, TaskResult
from apportion_server.executors.local import LocalExecutor

_REMEMBERED = 64  # Requests. A server that dies never says that its own are over.


@dataclass(frozen=True)
class TaskBatch:
    """Tasks for one thread, in order."""

    plugin: str
    request: str
    tasks: Sequence[Task]
    ends: float
    """The tasks' deadline, by `time.time`."""


@dataclass
class RequestState:
    """What a worker holds for one request."""

    context: RequestContext = field(default_factory=RequestContext)
    compiled: dict[int, Any] = field(default_factory=dict)


class PolicyPlugin(WorkerPlugin):  # type: ignore[misc]
    """Holds the policies on a worker, and what each request has left there."""

    idempotent = True

    def __init__(self, policies: Mapping[str, Any]) -> None:
        self.policies = policies

    async def setup(self, worker: Worker) -> None:
        self._states, self._lock = dict[str, RequestState](), threading.Lock()
        self.paces = Paces()
        # Off the loop that sends the worker's heartbeats.
        await asyncio.to_thread(Compiler().prepare, self.policies)

    def state_of(self, request: str) -> RequestState:
        with self._lock:
            self._states[request] = self._states.pop(request, RequestState())
            if len(self._states) > _REMEMBERED:
                del self._states[next(iter(self._states))]
            return self._states[request]


def _plugin(worker: Worker, name: str) -> PolicyPlugin:
    plugin = worker.plugins[name]
    assert isinstance(plugin, PolicyPlugin)
    return plugin


def run(batch: TaskBatch) -> list[TaskResult]:
    plugin = _plugin(get_worker(), batch.plugin)
    state = plugin.state_of(batch.request)
    deadline = time.monotonic() + batch.ends - time.time()
    with ThreadPoolExecutor(1) as unused:  # One lane runs on the caller's thread.
        executor = LocalExecutor(
            unused, 1, plugin.policies, plugin.paces, state.context, state.compiled
        )
        return executor.run([task.with_deadline(deadline) for task in batch.tasks])


def stop(plugin: str, request: str, dask_worker: Worker) -> None:
    """Its running tasks end with their best so far, and its encodings are dropped."""
    state = _plugin(dask_worker, plugin).state_of(request)
    state.context.stop()
    state.compiled.clear()
