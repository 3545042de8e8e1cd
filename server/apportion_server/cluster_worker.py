"""What runs on a Dask worker."""

import asyncio
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker

from apportion_models.bundle import Encoder
from apportion_models.problem import Outcome
from apportion_server.local import LocalExecutor
from apportion_server.solver import Solver
from apportion_server.tasks import Task
from apportion_server.ticket import Ticket

_REMEMBERED = 64  # Requests. A server that dies never says that its own are over.


@dataclass(frozen=True)
class Parcel:
    """Tasks for one thread, in order."""

    station: str
    request: str
    tasks: Sequence[Task]
    ends: float | None
    """The tasks' deadline, by `time.time`."""


@dataclass
class Visit:
    """What a worker holds for one request."""

    ticket: Ticket = field(default_factory=Ticket)
    prepared: dict[int, Any] = field(default_factory=dict)


class Station(WorkerPlugin):  # type: ignore[misc]
    idempotent = True

    def __init__(self, encoders: Mapping[str, Encoder]) -> None:
        self.encoders = encoders

    async def setup(self, worker: Worker) -> None:
        self._visits, self._lock = dict[str, Visit](), threading.Lock()
        # Compiles the kernels, off the loop that sends the worker's heartbeats.
        (await asyncio.to_thread(Solver, workers=1, device="cpu")).close()

    def visit(self, request: str) -> Visit:
        with self._lock:
            self._visits[request] = self._visits.pop(request, Visit())
            if len(self._visits) > _REMEMBERED:
                del self._visits[next(iter(self._visits))]
            return self._visits[request]


def _station(worker: Worker, name: str) -> Station:
    station = worker.plugins[name]
    assert isinstance(station, Station)
    return station


def run(parcel: Parcel) -> list[Outcome]:
    station = _station(get_worker(), parcel.station)
    visit = station.visit(parcel.request)
    deadline = None if parcel.ends is None else time.monotonic() + parcel.ends - time.time()
    with ThreadPoolExecutor(1) as unused:  # One lane runs on the caller's thread.
        executor = LocalExecutor(unused, 1, station.encoders, visit.ticket, visit.prepared)
        return executor.run([replace(task, deadline=deadline) for task in parcel.tasks])


def stop(station: str, request: str, dask_worker: Worker) -> None:
    """Its running tasks end with their best so far, and its encodings are dropped."""
    visit = _station(dask_worker, station).visit(request)
    visit.ticket.stop()
    visit.prepared.clear()
