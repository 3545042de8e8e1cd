"""Runs a request's tasks on Dask workers. A task fixes its outcome, so any worker may run it, or
run it again, and this process does whatever the cluster fails to."""

import hashlib
import logging
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue

from distributed import Client, Future

from apportion_models.bundle import Bundle
from apportion_server.engine.context import RequestContext
from apportion_server.engine.tasks import Executor, Task, TaskResult
from apportion_server.executors import cluster_worker
from apportion_server.executors.cluster_worker import PolicyPlugin, TaskBatch
from apportion_server.executors.errors import ClusterError
from apportion_server.executors.local import LocalExecutor


@dataclass(frozen=True)
class ClusterParams:
    connect_seconds: float = 10
    poll_seconds: float = 0.01
    least_request_seconds: float = 0.2
    """Of a request's work, to be worth sending."""
    batches_per_thread: int = 8
    least_batch_seconds: float = 0.05
    """Tasks travel in batches: enough of them to balance the threads, and none too short."""
    travel_seconds: float = 0.03
    """For results to come back."""


PARAMS = ClusterParams()
_log = logging.getLogger(__name__)


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=PARAMS.connect_seconds, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def executors(
        self, bundles: Mapping[str, Bundle], local: Callable[[RequestContext], LocalExecutor]
    ) -> Callable[[RequestContext], Executor]:
        """Sends the policies to every worker, and to any that joins later."""
        hashes = [bundle.card["sha256"] for bundle in bundles.values()]
        name = f"apportion-{hashlib.sha256(str(hashes).encode()).hexdigest()[:16]}"
        policies = {problem: bundle.policy for problem, bundle in bundles.items()}
        try:
            self._client.register_plugin(PolicyPlugin(policies), name)
        except Exception as error:  # Whatever a worker raised.
            raise ClusterError(f"the Dask workers cannot run this version: {error!r}") from error
        return partial(ClusterExecutor, self._client, name, local)

    def close(self) -> None:
        self._client.close()


class ClusterExecutor:
    device = "cpu"

    def __init__(
        self,
        client: Client,
        plugin: str,
        local: Callable[[RequestContext], LocalExecutor],
        context: RequestContext,
    ) -> None:
        self._client, self._plugin, self._context = client, plugin, context
        self._local, self._request = local(context), uuid.uuid4().hex
        self._threads: list[str] = []
        """A worker's address for each of its threads. Empty for a request that stays here."""

    def size_up(self, seconds: float) -> None:
        self._threads = self._find_threads() if seconds >= PARAMS.least_request_seconds else []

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

    def run(self, tasks: Sequence[Task]) -> list[TaskResult]:
        results: dict[int, TaskResult] = {}
        if self._threads and tasks and not self._context.is_stopped:
            with self._context.resting():
                results = self._send(tasks, self._threads)
        for place, result in results.items():
            self._local.report(tasks[place], result.outcomes)
        missing = [place for place in range(len(tasks)) if place not in results]
        results.update(zip(missing, self._local.run([tasks[i] for i in missing]), strict=True))
        return [results[place] for place in range(len(tasks))]

    def _send(self, tasks: Sequence[Task], threads: Sequence[str]) -> dict[int, TaskResult]:
        deadline, arrivals = tasks[0].budgets.deadline, SimpleQueue[Future]()
        # Machines share no monotonic clock.
        ends = time.time() + deadline - time.monotonic() - PARAMS.travel_seconds
        waiting: dict[Future, list[int]] = {}
        try:
            for thread, places in _task_batches(tasks, len(threads)):
                batch = TaskBatch(self._plugin, self._request, [tasks[i] for i in places], ends)
                future = self._client.submit(
                    cluster_worker.run,
                    batch,
                    key=f"apportion-{uuid.uuid4().hex}",
                    workers=threads[thread],
                    allow_other_workers=True,
                )
                waiting[future] = places
                future.add_done_callback(arrivals.put)
            return self._collect(waiting, arrivals, deadline)
        except Exception as error:  # Dask raises many kinds when its scheduler is lost.
            _log.warning("the cluster failed with %s, so the work runs here", type(error).__name__)
            return {}
        finally:
            for future in waiting:
                future.release()

    def _collect(
        self, waiting: dict[Future, list[int]], arrivals: SimpleQueue[Future], give_up: float
    ) -> dict[int, TaskResult]:
        results, is_told, heard = dict[int, TaskResult](), False, time.monotonic()
        while waiting and (now := time.monotonic()) < give_up:
            if self._context.is_stopped and not is_told:
                self._tell(cluster_worker.stop)
                is_told, give_up = True, min(give_up, now + PARAMS.travel_seconds)
            try:
                future = arrivals.get(timeout=PARAMS.poll_seconds)
            except Empty:
                if now > heard + 1 and not self._find_threads():
                    break
                heard = now if now > heard + 1 else heard
                continue
            places, heard = waiting.pop(future), now
            with suppress(Exception):  # Its tasks run here, where a fault of their own shows again.
                results.update(zip(places, future.result(PARAMS.travel_seconds + 1), strict=True))
        return results

    def _tell(self, function: Callable[..., None]) -> None:
        """Every worker, without waiting for any."""
        if self._threads and self._client.status == "running":
            call = partial(
                self._client.run, function, self._plugin, self._request, on_error="ignore"
            )
            self._local.pool.submit(call)

    def forget(self) -> None:
        self._local.forget()
        self._tell(cluster_worker.stop)
        self._request = uuid.uuid4().hex

    def close(self) -> None:
        self.forget()


def _task_batches(tasks: Sequence[Task], threads: int) -> list[tuple[int, list[int]]]:
    """Each batch's thread, and its tasks' places. Tasks that share out a time limit keep their
    lanes. Others go where their block went before, since it is held there compiled."""
    lanes: dict[int, list[int]] = defaultdict(list)
    if any(task.time_share < 1 for task in tasks):
        left = [1.0] * threads
        for place, task in enumerate(tasks):
            has_work = task.budgets.samples.any()
            lane = left.index(max(left)) if has_work else place % threads
            lanes[lane].append(place)
            left[lane] *= 1 - task.time_share * bool(has_work)
        return list(lanes.items())
    seconds = [float(task.budgets.samples @ task.budgets.seconds_per_sample) for task in tasks]
    enough = max(sum(seconds) / threads / PARAMS.batches_per_thread, PARAMS.least_batch_seconds)
    batches, loads, chains = [], [0.0] * threads, Counter[int]()
    for place, task in enumerate(tasks):
        lane = (task.block.number + chains[task.block.number]) % threads
        chains[task.block.number] += 1
        lanes[lane].append(place)
        loads[lane] += seconds[place]
        if loads[lane] >= enough:
            batches.append((lane, lanes.pop(lane)))
            loads[lane] = 0.0
    return [*batches, *lanes.items()]
