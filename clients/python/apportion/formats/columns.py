"""Finds the columns of a list, and their units, by their headings."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from apportion.formats.limits import NUMBERS, Limits
from apportion.formats.table import Row, Table
from apportion.formats.units import Unit, known_unit, unit_named
from apportion.messages import InvalidRequestError

FIELDS = {
    "instance": "instance_id instance_name",
    "name": "stop_name",
    "id": "stop stop_id",
    "latitude": "lat",
    "longitude": "lon lng long",
    "x": "",
    "y": "",
    "prize": "prizes",
    "penalty": "penalties",
    "demand": "demands weight load quantity qty",
    "service_time": "service service_times service_duration",
    "window": "time_window",
    "window_start": "window_starts time_window_start tw_start earliest ready_time opens "
    "window_from time_window_from",
    "window_end": "window_ends time_window_end tw_end latest due_time due_date closes "
    "window_to time_window_to",
    **dict.fromkeys(NUMBERS, ""),
}
"""Each field, and its other headings."""
TIMES = ("service_time", "window", "window_start", "window_end")
JOB_FIELDS = {
    "instance": FIELDS["instance"],
    "job": "job_id job_name job_number",
    "machine": "machine_id machine_name machine_number resource work_center work_centre",
    "duration": "durations time processing_time process_time",
    "step": "operation operation_number op sequence seq position",
}
"""The same for a list of operations."""
SITE_FIELDS = {
    **{
        name: FIELDS[name]
        for name in ("instance", "name", "id", "latitude", "longitude", "x", "y", "demand")
    },
    "opening_cost": "opening_costs fixed_cost open_cost",
    "site_count": "",
    "role": "kind type",
    "required": "must_open must_stay_open",
}
"""The same for a list of customers and sites."""
type Headings = Mapping[str, str]


def _by_heading(fields: Mapping[str, str]) -> Headings:
    return {
        word.replace("_", ""): name
        for name, more in fields.items()
        for word in (name, *more.split())
    }


OF_STOPS, OF_JOBS, OF_SITES = map(_by_heading, (FIELDS, JOB_FIELDS, SITE_FIELDS))
_BRACKETS = re.compile(r"[(\[](.*)[)\]]")
_WORD = re.compile(r"(?:km/h|m/s)$|[^\W_]+")
_EXCLUSIVE = (
    (("x", "y"), ("latitude", "longitude")),
    (("window",), ("window_start",)),
    (("window",), ("window_end",)),
)


class Heading(NamedTuple):
    words: tuple[str, ...]
    """In lower case, without the unit."""
    unit: Unit | None


class Column(NamedTuple):
    place: int  # Among a row's cells.
    heading: str
    unit: Unit | None


@lru_cache(1024)
def parse_heading(text: str) -> Heading:
    """A unit is in brackets or is the last word: "Demand (t)", "weight_kg", "serviceInMinutes"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _BRACKETS.sub("", text))
    words = _WORD.findall(spaced.casefold().strip())
    if (brackets := _BRACKETS.search(text)) and brackets[1].strip():
        return Heading(tuple(words), unit_named(brackets[1]))
    if len(words) > 1 and "".join(words) not in OF_STOPS and (unit := known_unit(words[-1])):
        return Heading(tuple(words[: -2 if words[-2] == "in" else -1]), unit)
    return Heading(tuple(words), None)


def field_of(heading: str, limits: Limits, known: Headings = OF_STOPS) -> str | None:
    if limits.ignores(heading):
        return None
    if (named := limits.field_named(heading)) and named in known.values():
        return named
    return known.get("".join(parse_heading(heading).words))


def require_fields(limits: Limits) -> None:
    for field in limits.columns:
        if field not in (known := FIELDS | JOB_FIELDS | SITE_FIELDS):
            fields = ", ".join(known)
            raise InvalidRequestError(f"--column names {field!r}; the fields are {fields}")


def is_header(limits: Limits, rows: Sequence[Row]) -> bool:
    names = {field_of(heading, limits) for heading in rows[0].cells}
    return names >= {"x", "y"} or names >= {"latitude", "longitude"}


def find_columns(table: Table, limits: Limits, known: Headings = OF_STOPS) -> dict[str, Column]:
    """By field."""
    columns: dict[str, Column] = {}
    for place, heading in enumerate(table.header.cells):
        if (field := field_of(heading, limits, known)) is None:
            continue
        if field in columns:
            cause = f"{columns[field].heading!r} and {heading!r} are both the {field}"
            raise table.error(table.header, f"{cause}; leave one out with --ignore-column")
        columns[field] = Column(place, heading, parse_heading(heading).unit)
    for these, those in _EXCLUSIVE:
        if columns.keys() >= {*these, *those}:
            cause = f"there are both {' and '.join(these)}, and {' and '.join(those)}; keep one"
            raise table.error(table.header, cause)
    return columns
