"""Compiles the kernels that a request needs before its clock starts, side by side on all cores."""

import logging
import math
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from filelock import FileLock
from loky import ProcessPoolExecutor, cpu_count

from apportion.messages import Request
from apportion_models import kernel_cache
from apportion_models.budgets import Budgets
from apportion_models.call_graph import with_callees
from apportion_models.control import UNATTENDED
from apportion_models.declared import AnyFunction, Kernel, load_kernel
from apportion_models.problem import AnyProblem, WarmUp
from apportion_models.registry import PROBLEMS, by_problem

_WARM_UP_SAMPLES = 100
_log = logging.getLogger(__name__)


class Compiler:
    """Remembers which of the problems' warm-ups have been done. Threads may share it."""

    def __init__(self) -> None:
        self._pending: dict[str, Sequence[WarmUp]] = {}
        self._lock = threading.Lock()

    def prepare(self, policies: Mapping[str, Any], request: Request | None = None) -> float:
        """For the request, or else for any. Returns the seconds that this took."""
        started, batch = time.monotonic(), by_problem(request.instances) if request else None
        due = [
            (problem, warm_up)
            for name, problem in PROBLEMS.items()
            if batch is None or name in batch
            for warm_up in self._pending_of(problem)
            if not (batch and request) or warm_up.is_needed(batch[name], request)
        ]
        if not due:
            return 0.0
        with self._lock:
            compile_kernels([kernel for _, warm_up in due for kernel in warm_up.kernels])
            for problem, warm_up in due:
                _solve(problem, policies[problem.name], warm_up)
                pending = self._pending[problem.name]
                self._pending[problem.name] = [each for each in pending if each is not warm_up]
        return time.monotonic() - started

    def _pending_of(self, problem: AnyProblem) -> Sequence[WarmUp]:
        if problem.name not in self._pending:
            self._pending.setdefault(problem.name, problem.warm_ups())
        return self._pending[problem.name]


def _solve(problem: AnyProblem, policy: Any, warm_up: WarmUp) -> None:
    instances, never = warm_up.instances, np.full(len(warm_up.instances), math.inf)
    problem.validate(instances)
    exact = problem.solve_exactly(instances, warm_up.method, never, UNATTENDED)
    if instances := [each for each, found in zip(instances, exact, strict=True) if not found]:
        rows = np.arange(len(instances))
        budgets = Budgets.of(warm_up.method, rows.tolist(), _WARM_UP_SAMPLES, probe=True)
        data = problem.compile(instances, policy)
        problem.verify(
            instances, problem.improve(data, rows, [None] * len(rows), budgets).solutions
        )


def compile_kernels(kernels: Sequence[AnyFunction]) -> None:
    """Load them into this process. Those that the cache lacks are compiled in other processes,
    since Numba compiles on one thread. Of processes that start together, one does it for all."""
    wanted = with_callees(kernels)
    missing = [kernel for kernel in wanted if not kernel_cache.holds(kernel)]
    with _progress(len(missing)) as advance:
        if len(missing) > 1 and cpu_count() > 1 and kernel_cache.open_folder():
            with FileLock(kernel_cache.FOLDER / kernel_cache.LOCK):
                _compile_apart([each for each in missing if not kernel_cache.holds(each)], advance)
        for kernel in wanted:
            kernel.compile(kernel.argument_types)
    kernel_cache.mark_used()


def _compile_apart(missing: Sequence[Kernel], advance: Callable[[], None]) -> None:
    """Whatever fails here is compiled afterwards in this process, where its own fault shows."""
    if not missing:
        return
    # A compiler grows, and loky takes that for a leak.
    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
    pool = ProcessPoolExecutor(min(cpu_count(), len(missing)))
    try:
        for _ in as_completed([pool.submit(load_kernel, kernel.name) for kernel in missing]):
            advance()
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _progress(kernels: int) -> Iterator[Callable[[], None]]:
    """A bar on a terminal, and otherwise one line in the log."""
    notice = "Compiling kernels, once for this version and processor"
    if not (kernels and sys.stderr and sys.stderr.isatty()):
        if kernels:
            _log.warning("%s. This takes a minute or two.", notice)
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = notice, BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        yield partial(bar.advance, bar.add_task("", total=kernels + 1))
