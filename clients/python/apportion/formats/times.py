"""Reads stops' service times and windows, as numbers or as times of day. It never guesses."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apportion.formats.columns import TIMES, Column
from apportion.formats.days import DAY, HALF_DAY, AmbiguousDayError, on_one_timeline
from apportion.formats.numbers import Numbers
from apportion.formats.table import Row, Table
from apportion.formats.units import MINUTE, split_amount
from apportion.places import Floats

_CLOCK = re.compile(
    r"(?P<hour>\d{1,2})(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?"
    r"\s*(?:(?P<half>[ap])\.?\s?m\.?)?",
    re.IGNORECASE | re.ASCII,
)
_NO_COLON = re.compile(r"([01]?\d|2[0-4])([0-5]\d)", re.ASCII)
_SPAN = re.compile(r"\s*(?:[-\u2013\u2014]|\bto\b)\s*", re.IGNORECASE)
_EARLIEST_MORNING = 6 * 60  # With no AM or PM, an hour before this may well be the afternoon's.
_LONGEST_CLOCKED_SERVICE = 4 * 60  # Minutes. From here on, 10:00 may well be ten minutes.


class Timetable(NamedTuple):
    """For each stop. With a speed, these are minutes."""

    service: Floats
    starts: Floats
    ends: Floats
    clock_hours: int
    """12 or 24 if the windows were times of day, by their clock. Otherwise 0."""


class _Time(NamedTuple):
    """One end of a window."""

    text: str
    minutes: float
    is_clock: bool = False
    has_half: bool = False
    """Whether it says AM or PM."""

    @property
    def is_bare(self) -> bool:
        return bool(self.text) and not self.is_clock

    @property
    def lacks_half(self) -> bool:
        """Whether it could be on a 12-hour clock, as 5:00 could, and 05:00 or 17:00 could not."""
        return self.is_clock and not self.has_half and self.text[0] != "0" and self.minutes < 780


@dataclass(frozen=True)
class Times:
    table: Table
    columns: Mapping[str, Column]
    numbers: Numbers
    has_speed: bool
    """Then times are minutes, and may be written as on a clock."""

    def read(self, rows: Sequence[Row]) -> Timetable:
        """Of one instance, whose depot is its first row."""
        service = np.array([*map(self._service, rows)])
        texts = [*map(self._window_texts, rows)]
        if any(len(text) == 4 and text[0] == "0" and text.isdigit() for t in texts for text in t):
            texts = [[*map(_with_colon, pair)] for pair in texts]
        windows = [*map(self._window, rows, texts, strict=True)]
        times = [(row, time) for row, window in zip(rows, windows, strict=True) for time in window]
        if self.has_speed:
            self._require_minutes(times)
        starts, ends = np.array([[start.minutes, end.minutes] for start, end in windows]).T
        if not any(time.is_clock for _, time in times):
            return Timetable(service, starts, ends, 0)
        has_halves = any(time.has_half for _, time in times)
        self._require_halves(times, has_halves)
        has_start = np.array([bool(start.text) for start, _ in windows])
        try:
            starts, ends = on_one_timeline(np.where(has_start, starts, -math.inf), ends)
        except AmbiguousDayError as error:
            written = "-".join(texts[error.stop])
            raise self.table.error(rows[error.stop], f"the window {written} {error}") from None
        return Timetable(service, np.maximum(starts, 0), ends, 12 if has_halves else 24)

    def _cell(self, row: Row, field: str) -> str:
        return row.cells[self.columns[field].place] if field in self.columns else ""

    def _number(self, row: Row, cell: str, field: str) -> float:
        """In its own unit, or else its column's."""
        number, unit = split_amount(cell) or (cell, self.columns[field].unit or MINUTE)
        if unit.quantity != "time" and not (unit.quantity == "clock" and cell == "0"):
            raise self.table.error(row, f"{field} is {cell!r}; write it as 10 min, or as 0:10")
        if unit != MINUTE and not self.has_speed:
            raise self.table.error(row, f"{field} is {cell!r}; its unit of time needs --speed")
        return self.numbers.read(row, number, field) * unit.size

    def _clock(self, row: Row, cell: str, field: str) -> _Time | None:
        match = _CLOCK.fullmatch(cell)
        if not match or not (match["minute"] or match["half"]):
            return None
        if not self.has_speed:
            raise self.table.error(row, f"{field} is {cell!r}; a time of day needs --speed")
        hour, half = int(match["hour"]), (match["half"] or "").lower()
        if half and hour > (12 if half == "a" else 23):
            raise self.table.error(row, f"{field} is {cell!r}, which is not a time of day")
        hour = hour % 12 + 12 * (half == "p") if half else hour
        minutes = 60 * hour + int(match["minute"] or 0) + int(match["second"] or 0) / 60
        return _Time(cell, minutes, True, bool(half))

    def _service(self, row: Row) -> float:
        if not (cell := self._cell(row, "service_time")):
            return 0.0
        if not (time := self._clock(row, cell, "service_time")):
            return self._number(row, cell, "service_time")
        unit = self.columns["service_time"].unit
        is_stated = cell.count(":") == 2 or (unit is not None and unit.quantity == "clock")
        may_be_minutes = time.minutes >= _LONGEST_CLOCKED_SERVICE or (
            time.minutes and unit == MINUTE
        )
        if time.has_half or (may_be_minutes and not is_stated):
            cause = f"service_time is {cell!r}, which may be hours or minutes"
            raise self.table.error(row, f"{cause}; write it as 10 min, or as 0:10:00")
        return time.minutes

    def _window_texts(self, row: Row) -> list[str]:
        if not (window := self._cell(row, "window")):
            return [self._cell(row, "window_start"), self._cell(row, "window_end")]
        if len(texts := _SPAN.split(window)) != 2:
            raise self.table.error(row, f"window is {window!r}; write one span, as 8:00-12:30")
        return texts

    def _window(self, row: Row, texts: list[str]) -> tuple[_Time, _Time]:
        is_one_cell = "window" in self.columns
        fields = ("window", "window") if is_one_cell else ("window_start", "window_end")
        start, end = (
            (self._clock(row, text, field) or _Time(text, self._number(row, text, field)))
            if text
            else _Time("", default)
            for text, field, default in zip(texts, fields, (0.0, math.inf), strict=True)
        )
        if is_one_cell and start.has_half != end.has_half:
            return _share_half(start, end)
        if (
            start.is_clock
            and end.is_clock
            and end.minutes < start.minutes <= 780
            and not end.has_half
        ):
            cause = f"the window {start.text}-{end.text} ends before it starts"
            raise self.table.error(row, f"{cause}; write AM and PM, or use a 24-hour clock")
        return start, end

    def _require_minutes(self, times: list[tuple[Row, _Time]]) -> None:
        """A bare number is minutes, unless it may as well be something else."""
        units = [self.columns[field].unit for field in TIMES[1:] if field in self.columns]
        bare = [pair for pair in times if pair[1].is_bare and pair[1].minutes]
        if all(units) or not (bare := [pair for pair in bare if not split_amount(pair[1].text)]):
            return
        row, largest = max(bare, key=lambda pair: pair[1].minutes)
        digits = [_NO_COLON.fullmatch(time.text) for _, time in bare]
        is_on_quarters = all(match and int(match[2]) % 15 == 0 for match in digits)
        small = [pair for pair in bare if pair[1].minutes <= 24]
        if small and (len(small) == len(bare) or any(time.is_clock for _, time in times)):
            (row, largest), doubt = small[0], "hours or minutes"
        elif all(digits) and largest.minutes >= (_EARLIEST_MORNING if is_on_quarters else DAY + 1):
            doubt = "a time of day or minutes"
        elif min(time.minutes for _, time in bare) > 2 * DAY:
            doubt = "seconds or minutes"
        else:
            return
        advice = "write times as 17:00, or put the unit in the heading, as in 'window (min)'"
        raise self.table.error(row, f"a window has {largest.text}, which may be {doubt}; {advice}")

    def _require_halves(self, times: list[tuple[Row, _Time]], has_halves: bool) -> None:
        """An early hour with no AM or PM needs a sign that the clock has 24 hours."""
        clocks = [time for _, time in times if time.is_clock]
        if not has_halves and not all(time.lacks_half for time in clocks):
            return
        depot_opens = times[0][1].minutes if times[0][1].text else math.inf
        for row, time in times:
            is_early = time.minutes < _EARLIEST_MORNING
            is_doubtful = is_early and (has_halves or time.minutes < depot_opens)
            if time.lacks_half and is_doubtful:
                cause = f"a window has {time.text}, which may be in the morning or the afternoon"
                raise self.table.error(row, f"{cause}; write AM or PM, or 0{time.text}")


def _with_colon(text: str) -> str:
    """For 0900, whose zero shows that the numbers beside it are times of day too."""
    match = _NO_COLON.fullmatch(text)
    return f"{int(match[1]):02}:{match[2]}" if match else text


def _share_half(start: _Time, end: _Time) -> tuple[_Time, _Time]:
    """In 1:00-5:00 PM and 9-5 PM, the end with no AM or PM is within twelve hours of the other."""
    known, other = (start, end) if start.has_half else (end, start)
    is_hour = other.is_bare and other.text.isdigit()
    minutes = 60 * other.minutes if is_hour else other.minutes
    if not ((other.is_clock or is_hour) and 60 <= minutes < 780):
        return start, end
    sign = 1 if start.has_half else -1
    span = sign * (minutes - known.minutes) % HALF_DAY or HALF_DAY
    other = _Time(other.text, (known.minutes + sign * span) % DAY, True, True)
    return (known, other) if start.has_half else (other, known)
