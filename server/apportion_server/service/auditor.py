"""Audits a share of ordinary requests, while the server has nothing else to do."""

import asyncio
import logging
import random
from collections.abc import Iterator
from contextlib import contextmanager

from apportion.messages import Request, Response
from apportion_server.engine.context import AbandonedError, RequestContext
from apportion_server.engine.gain import ON_BUDGET
from apportion_server.service.metrics import Metrics
from apportion_server.solver import Solver

_QUIET_SECONDS = 0.1  # With no call, before an audit begins.

_log = logging.getLogger(__name__)


class Auditor:
    """It holds one request, the latest that was drawn. A call interrupts its audit, which starts
    again at the next quiet moment. It lives on the event loop."""

    def __init__(self, solver: Solver, metrics: Metrics, share: float) -> None:
        self._solver, self._metrics, self._share = solver, metrics, share
        self._held: tuple[Request, Response] | None = None
        self._calls, self._has_overlap = 0, False
        self._context = RequestContext()

    @contextmanager
    def call(self) -> Iterator[None]:
        self._context.abandon()
        self._has_overlap, self._calls = self._calls > 0, self._calls + 1
        try:
            yield
        finally:
            self._calls -= 1

    def offer(self, request: Request, response: Response) -> None:
        """From within the call. Against the clock, one that shared the workers cannot be compared
        with an even run that has them to itself."""
        is_shared = response.gain.equivalent_budget is not None
        is_fair = request.time_limit is None or not self._has_overlap
        is_open = not request.audit and response.stop_reason in ON_BUDGET
        if is_shared and is_fair and is_open and random.random() < self._share:
            self._held = request, response

    async def run(self) -> None:
        try:
            while True:
                self._context = RequestContext()
                await asyncio.sleep(_QUIET_SECONDS)
                if self._held and not self._calls and not self._context.is_stopped:
                    await self._audit(self._held)
        finally:
            self._context.abandon()

    async def _audit(self, held: tuple[Request, Response]) -> None:
        try:
            response = await asyncio.to_thread(self._solver.audit, *held, self._context)
        except AbandonedError:
            return
        except Exception:
            _log.exception("an audit failed")
        else:
            if self._context.is_stopped:
                return
            self._metrics.observe_audit(response.gain)
        if self._held is held:
            self._held = None
