"""Loads the bundles again when their cards change, or on SIGHUP."""

import asyncio
import logging
from contextlib import suppress

from apportion_models.bundle import cards_in
from apportion_server.service.metrics import Metrics
from apportion_server.solver import Solver

_SECONDS = 1.0  # Between two looks at the cards.

_log = logging.getLogger(__name__)


class Reloader:
    def __init__(self, solver: Solver, metrics: Metrics) -> None:
        self._solver, self._metrics, self.asked = solver, metrics, asyncio.Event()
        self._loaded = self._cards()

    async def run(self) -> None:
        """After a failure it goes on trying, since the card may have come before its files."""
        failure = None
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.asked.wait(), 10 * _SECONDS if failure else _SECONDS)
            cards = await asyncio.to_thread(self._cards)
            if cards == self._loaded and not (failure or self.asked.is_set()):
                continue
            self.asked.clear()
            try:
                await asyncio.to_thread(self._solver.reload)
            except Exception as error:
                if failure != (failure := str(error) or repr(error)):
                    _log.error("the old bundles stay in service: %s", failure)
            else:
                self._loaded, failure = cards, None
                _log.info("the bundles were reloaded")
            self._metrics.observe_reload(failure is None)

    def _cards(self) -> list[bytes] | None:
        with suppress(OSError):
            return (
                [card.read_bytes() for card in cards_in(self._solver.folder)]
                if self._solver.folder
                else []
            )
        return None
