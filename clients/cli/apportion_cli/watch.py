"""Runs a request with a progress bar, and turns Ctrl-C into the best so far."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from apportion import Client, Request, Response, StopReason
from apportion.messages import sample_budget
from apportion.solving import Solving


def watch(solver: Solving, request: Request) -> Response:
    if not isinstance(solver, Client):  # So that its own progress bar has the terminal.
        solver.warm_up(request)  # type: ignore[attr-defined]
    console, latest = Console(stderr=True), None
    columns = "{task.description}", BarColumn(), TimeElapsedColumn()
    with (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
        _responses(solver, request, console.is_terminal) as responses,
    ):
        task = bar.add_task("solving", total=None)
        try:
            for latest in responses:
                solved = sum(result.status.has_answer for result in latest.results)
                done = max(
                    latest.samples_used / sample_budget(request),
                    latest.elapsed / (request.time_limit or 1e300),
                )
                worst = max(result.expected_gap_percent or 0 for result in latest.results)
                gap = f", with gaps up to about {worst:.2g}%" * bool(worst)
                text = f"{solved:,} of {len(latest.results):,} have an answer{gap}; Ctrl-C stops"
                bar.update(task, description=text, completed=done, total=1 if done > 1e-6 else None)
        except KeyboardInterrupt:
            if latest is None:
                raise
            return replace(latest, stop_reason=StopReason.CANCELLED)
    assert latest is not None
    return latest


@contextmanager
def _responses(solver: Solving, request: Request, is_shown: bool) -> Iterator[Iterator[Response]]:
    """In this process, the first Ctrl-C ends the work at its best. A server's is its last sent."""
    if isinstance(solver, Client):
        yield solver.stream(request)
        return
    from apportion_server import Solver, Ticket

    assert isinstance(solver, Solver)
    ticket = Ticket()

    def interrupt(*unused: object) -> None:
        signal.signal(signal.SIGINT, before)
        ticket.stop()

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield solver.stream(request, ticket) if is_shown else iter([solver.run(request, ticket)])
    finally:
        signal.signal(signal.SIGINT, before)
