"""Judges the columns that no field reads. A plan that ignores windows or loads would be wrong."""

import difflib
import re
from collections.abc import Sequence

from apportion.formats.columns import OF_STOPS, Headings, field_of, parse_heading
from apportion.formats.limits import Limits
from apportion.formats.table import Row, Table
from apportion.formats.units import split_amount

_OF_TIME = """
    window windows timewindow tw time times earliest latest early late deadline due ready start end
    open opens opening close closes closing until before after arrival arrive eta slot timeslot
    hours appointment duration service dwell wait waiting unloading shift break release
    zeit zeitfenster lieferzeit dauer horaire horaires créneau durée horario ventana tijdvenster
"""
_OF_LOAD = """
    demand load loads weight weights wt mass volume vol quantity qty amount capacity payload
    pallet pallets parcels packages boxes cartons cases crates pieces units kg tonnes tons cube
    gewicht menge volumen paletten poids quantité peso cantidad demanda aantal
"""
_OF_RULES = """
    skill skills priority required requires mandatory must optional vehicle vehicles van vans truck
    trucks driver depot max maximum min minimum limit prize profit reward penalty speed
"""
_OF_TEXT = """
    address street city town postcode zip name phone email contact note notes comment comments
    remarks instructions description ref reference created updated zone url
"""
_CONSTRAINTS = frozenset((_OF_TIME + _OF_LOAD + _OF_RULES).split())
_ONLY_ALONE = ("delivery", "deliveries", "pickup", "pickups", "collection")
_DESCRIPTIONS = frozenset(_OF_TEXT.split())  # As in "Depot address" and "Time created".
_OFTEN_MISSPELT = ("demand", "capacity", "weight", "window", "service", "penalty", "earliest")
_CLOSE_SPELLING = 0.82  # By `difflib`. Two letters of "demand" swapped give 0.83.
_QUANTITIES = ("mass", "volume", "time", "clock")
_TIME = r"\d{1,2}(:[0-5]\d){1,2}\s*([ap]\.?m\.?)?|\d{1,2}\s*[ap]\.?m\.?"
_TIMES = re.compile(rf"(({_TIME}|\d{{1,2}})\s*(-|\u2013|to)\s*)?({_TIME})([,;].*)?", re.IGNORECASE)
_CELLS_SAMPLED, _MOST_NAMED = 20, 10


def looks_like_constraint(heading: str, cells: Sequence[str]) -> bool:
    """By the words or the unit of its heading, or by cells that are times or loads."""
    if not (sample := [cell for cell in cells if cell][:_CELLS_SAMPLED]):
        return False
    words, unit = parse_heading(heading)
    if not _DESCRIPTIONS.isdisjoint(words):
        return any(match and match[1] for match in map(_TIMES.fullmatch, sample))
    if (unit and unit.quantity in _QUANTITIES) or any(map(_is_constraint, words)):
        return True
    if "".join(words) in _ONLY_ALONE:
        return True
    return 2 * sum(map(_is_time_or_load, sample)) > len(sample)


def _is_constraint(word: str) -> bool:
    word = word.rstrip("0123456789")
    return word in _CONSTRAINTS or bool(
        difflib.get_close_matches(word, _OFTEN_MISSPELT, 1, _CLOSE_SPELLING)
    )


def _is_time_or_load(cell: str) -> bool:
    amount = split_amount(cell)
    return bool(_TIMES.fullmatch(cell) or (amount and amount[1].quantity in _QUANTITIES))


def judge_unread(
    table: Table, rows: Sequence[Row], limits: Limits, known: Headings = OF_STOPS
) -> None:
    """Refuse those that look like constraints, and note the others."""
    unread = {
        place: heading
        for place, heading in enumerate(table.header.cells)
        if not (field_of(heading, limits, known) or limits.ignores(heading))
    }
    suspects = [
        heading
        for place, heading in unread.items()
        if place < len(rows[0].cells)
        and looks_like_constraint(heading, [row.cells[place] for row in rows])
    ]
    if suspects:
        named, first = ", ".join(map(repr, suspects[:_MOST_NAMED])), suspects[0]
        example = "demand" if "demand" in known else "duration"
        raise table.error(
            table.header,
            f"these columns look like constraints, and are not known: {named}. Say what one holds, "
            f"as in --column {f'{example}={first}'!r}, "
            f"or leave it out with --ignore-column {first!r}",
        )
    if headings := [*filter(None, unread.values())]:
        limits.notes.append(f"{table.path}: columns that were not used: {', '.join(headings)}")
