"""Reads a stop's service time and window, as numbers or as times of day."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from apportion.formats.numbers import Numbers
from apportion.formats.table import Row, Table

_CLOCK = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d))?\s*([ap]m)?", re.IGNORECASE)
_SPAN = re.compile(r"\s*(?:[-\u2013]|\bto\b)\s*")
_IF_EMPTY = {"service_time": 0.0, "window_start": 0.0, "window_end": math.inf}


@dataclass(frozen=True)
class Times:
    table: Table
    columns: Mapping[str, int]
    numbers: Numbers
    has_speed: bool
    """Then times are minutes, and may be written as on a clock."""

    def read(self, row: Row) -> list[float]:
        """The service time, and the window's start and end."""
        window, *cells = (
            row.cells[self.columns[name]] if name in self.columns else ""
            for name in ("window", *_IF_EMPTY)
        )
        if window:
            cells[1:] = _SPAN.split(window)
            if len(cells) != len(_IF_EMPTY):
                raise self.table.error(row, f"window is {window!r}; write it as 8:00-12:30")
        return [
            self._time(row, cell, name) if cell else default
            for cell, (name, default) in zip(cells, _IF_EMPTY.items(), strict=True)
        ]

    def _time(self, row: Row, cell: str, name: str) -> float:
        if not (match := _CLOCK.fullmatch(cell)):
            return self.numbers.read(row, cell, name)
        if not self.has_speed:
            raise self.table.error(row, f"{name} is {cell!r}; a time of day needs --speed")
        hours = int(match[1]) % 12 + 12 * (match[4].lower() == "pm") if match[4] else int(match[1])
        return 60 * hours + int(match[2]) + int(match[3] or 0) / 60
