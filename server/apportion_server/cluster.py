"""Runs a request's tasks on Dask workers. A task fixes its outcome, so any worker may run it, or
run it again, and this process does whatever the cluster fails to."""

import hashlib
import logging
import math
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from distributed import Client, Future

from apportion_models.bundle import Bundle
from apportion_models.problem import Outcome
from apportion_server import cluster_worker
from apportion_server.cluster_worker import Parcel, Station
from apportion_server.local import LocalExecutor
from apportion_server.tasks import ClusterError, Executor, Task
from apportion_server.ticket import Ticket

_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.01
_LEAST_SECONDS = 0.2  # Of a request's work, to be worth sending.
_PARCELS_PER_THREAD, _LEAST_PARCEL_SECONDS = 8, 0.05
_TRAVEL_SECONDS = 0.03  # For outcomes to come back.

_log = logging.getLogger(__name__)


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def executors(
        self, bundles: Mapping[str, Bundle], local: Callable[[Ticket], LocalExecutor]
    ) -> Callable[[Ticket], Executor]:
        """Sends the encoders to every worker, and to any that joins later."""
        hashes = [bundle.card["sha256"] for bundle in bundles.values()]
        name = f"apportion-{hashlib.sha256(str(hashes).encode()).hexdigest()[:16]}"
        encoders = {problem: bundle.encoder for problem, bundle in bundles.items()}
        try:
            self._client.register_plugin(Station(encoders), name)
        except Exception as error:  # Whatever a worker raised.
            raise ClusterError(f"the Dask workers cannot run this version: {error!r}") from error
        return partial(ClusterExecutor, self._client, name, local)

    def close(self) -> None:
        self._client.close()


class ClusterExecutor:
    device = "cpu"

    def __init__(
        self, client: Client, station: str, local: Callable[[Ticket], LocalExecutor], ticket: Ticket
    ) -> None:
        self._client, self._station, self._ticket = client, station, ticket
        self._local, self._request = local(ticket), uuid.uuid4().hex
        self._threads: list[str] = []
        """A worker's address for each of its threads. Empty for a request that stays here."""

    def size_up(self, seconds: float) -> None:
        self._threads = self._find_threads() if seconds >= _LEAST_SECONDS else []

    @property
    def workers(self) -> int:
        return len(self._threads) or self._local.workers

    def _find_threads(self) -> list[str]:
        if self._client.status != "running":
            return []
        with suppress(OSError):
            counts = self._client.nthreads()
            return [address for address in sorted(counts) for _ in range(counts[address])]
        return []

    def run(self, tasks: Sequence[Task]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        if self._threads and tasks and not self._ticket.is_stopped:
            with self._ticket.resting():
                outcomes = self._send(tasks, self._threads)
        if board := self._ticket.board:
            for place, outcome in outcomes.items():
                board.post(tasks[place].index, outcome)
        missing = [place for place in range(len(tasks)) if place not in outcomes]
        outcomes.update(zip(missing, self._local.run([tasks[i] for i in missing]), strict=True))
        return [outcomes[place] for place in range(len(tasks))]

    def _send(self, tasks: Sequence[Task], threads: Sequence[str]) -> dict[int, Outcome]:
        deadline, arrivals = tasks[0].deadline, SimpleQueue[Future]()
        # Machines share no monotonic clock.
        ends = (
            None
            if deadline is None
            else time.time() + deadline - time.monotonic() - _TRAVEL_SECONDS
        )
        waiting: dict[Future, list[int]] = {}
        try:
            for thread, places in _parcels(tasks, len(threads)):
                parcel = Parcel(self._station, self._request, [tasks[i] for i in places], ends)
                future = self._client.submit(
                    cluster_worker.run,
                    parcel,
                    key=f"apportion-{uuid.uuid4().hex}",
                    workers=threads[thread],
                    allow_other_workers=True,
                )
                waiting[future] = places
                future.add_done_callback(arrivals.put)
            return self._collect(waiting, arrivals, deadline or math.inf)
        except Exception as error:  # Dask raises many kinds when its scheduler is lost.
            _log.warning("the cluster failed with %s, so the work runs here", type(error).__name__)
            return {}
        finally:
            for future in waiting:
                future.release()

    def _collect(
        self, waiting: dict[Future, list[int]], arrivals: SimpleQueue[Future], give_up: float
    ) -> dict[int, Outcome]:
        outcomes, is_told, heard = dict[int, Outcome](), False, time.monotonic()
        while waiting and (now := time.monotonic()) < give_up:
            if self._ticket.is_stopped and not is_told:
                self._tell(cluster_worker.stop)
                is_told, give_up = True, min(give_up, now + _TRAVEL_SECONDS)
            try:
                future = arrivals.get(timeout=_POLL_SECONDS)
            except Empty:
                if now > heard + 1 and not self._find_threads():
                    break
                heard = now if now > heard + 1 else heard
                continue
            places, heard = waiting.pop(future), now
            with suppress(Exception):  # Its tasks run here, where a fault of their own shows again.
                outcomes.update(zip(places, future.result(_TRAVEL_SECONDS + 1), strict=True))
        return outcomes

    def _tell(self, function: Callable[..., None]) -> None:
        """Every worker, without waiting for any."""
        if self._threads and self._client.status == "running":
            call = partial(
                self._client.run, function, self._station, self._request, on_error="ignore"
            )
            self._local.pool.submit(call)

    def forget(self) -> None:
        self._local.forget()
        self._tell(cluster_worker.stop)
        self._request = uuid.uuid4().hex

    def close(self) -> None:
        self.forget()


def _parcels(tasks: Sequence[Task], threads: int) -> list[tuple[int, list[int]]]:
    """Each parcel's thread, and its tasks' places. Tasks that share out a time limit keep their
    lanes. Others go where the instance went before, since its encoding is held there."""
    lanes: dict[int, list[int]] = defaultdict(list)
    if any(task.time_share < 1 for task in tasks):
        left = [1.0] * threads
        for place, task in enumerate(tasks):
            lane = left.index(max(left)) if task.work.samples else place % threads
            lanes[lane].append(place)
            left[lane] *= 1 - task.time_share * bool(task.work.samples)
        return list(lanes.items())
    seconds = [
        t.work.samples * t.problem.seconds_to_sample(t.instance, t.work.method) for t in tasks
    ]
    enough = max(sum(seconds) / threads / _PARCELS_PER_THREAD, _LEAST_PARCEL_SECONDS)
    parcels, loads, chains = [], [0.0] * threads, Counter[int]()
    for place, task in enumerate(tasks):
        lane = (task.index + chains[task.index]) % threads
        chains[task.index] += 1
        lanes[lane].append(place)
        loads[lane] += seconds[place]
        if loads[lane] >= enough:
            parcels.append((lane, lanes.pop(lane)))
            loads[lane] = 0.0
    return [*parcels, *lanes.items()]
