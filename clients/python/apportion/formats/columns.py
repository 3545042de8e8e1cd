"""Finds the columns of a list of stops by their headings."""

import re
from collections.abc import Sequence
from functools import lru_cache

from apportion.formats.limits import NUMBERS
from apportion.formats.table import Row, Table

_NAMES = {
    "instance": "instance_id instance_name",
    "name": "stop_name",
    "id": "stop stop_id",
    "latitude": "lat",
    "longitude": "lon lng long",
    "x": "",
    "y": "",
    "prize": "prizes",
    "penalty": "penalties",
    "demand": "demands",
    "service_time": "service service_times service_minutes service_min",
    "window": "time_window",
    "window_start": "window_starts time_window_start tw_start earliest ready_time opens",
    "window_end": "window_ends time_window_end tw_end latest due_time due_date closes",
    **dict.fromkeys(NUMBERS, ""),
}
_COLUMNS = {
    word.replace("_", ""): name for name, more in _NAMES.items() for word in (name, *more.split())
}
_UNIT = re.compile(r"[(\[](.*)[)\]]")
TIMES = ("service_time", "window", "window_start", "window_end")
_UNITS = dict.fromkeys(TIMES, ("min", "mins", "minutes", "hh:mm", "h:mm")) | {
    "max_length": ("m",),
    "speed": ("km/h",),
}


@lru_cache(1024)
def column_of(heading: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[\W_]", "", _UNIT.sub("", heading)).lower())


def is_header(rows: Sequence[Row]) -> bool:
    names = {*map(column_of, rows[0].cells)}
    return names >= {"x", "y"} or names >= {"latitude", "longitude"}


def find_columns(table: Table) -> dict[str, int]:
    columns, headings = dict[str, int](), table.header.cells
    for index, heading in enumerate(headings):
        if (name := column_of(heading)) is None:
            continue
        if columns.setdefault(name, index) != index:
            raise table.error(
                table.header, f"{headings[columns[name]]!r} and {heading!r} are both the {name}"
            )
        if (
            (unit := _UNIT.search(heading))
            and name in _UNITS
            and unit[1].lower() not in _UNITS[name]
        ):
            raise table.error(
                table.header, f"{heading!r} must be in {_UNITS[name][0]}, or name no unit"
            )
    for these, those in (
        (("x", "y"), ("latitude", "longitude")),
        (("window",), ("window_start",)),
        (("window",), ("window_end",)),
    ):
        if columns.keys() >= {*these, *those}:
            raise table.error(
                table.header,
                f"there are both {' and '.join(these)}, and {' and '.join(those)}; keep one",
            )
    return columns
