"""Finds which of a table's rows is the depot."""

import re
from collections import Counter
from collections.abc import Container, Sequence

from apportion.formats.limits import Limits
from apportion.formats.table import Row, Table
from apportion.messages import InvalidRequestError

_WORDS = ("depot", "d\u00e9p\u00f4t", "warehouse")
_MENTION = re.compile(rf"(?<![^\W\d_])({'|'.join(_WORDS)})(?![^\W\d_])", re.IGNORECASE)


def is_depot_word(cell: str) -> bool:
    return cell.casefold() in _WORDS


def depot_first(
    table: Table,
    rows: Sequence[Row],
    names: Sequence[str],
    limits: Limits,
    customers: Container[int],
) -> list[int]:
    """The order of the rows, with the depot's first. `customers` have a load or a prize."""
    if limits.depot is None:
        depot = _marked_depot(table, rows, names, customers)
        if depot:
            where = f"{table.unit} {rows[depot].line}"
            limits.notes.append(f"{table.path}: the depot is {names[depot]!r}, at {where}")
    elif (count := names.count(limits.depot)) == 1:
        depot = names.index(limits.depot)
    else:
        cause = f"{table.path} has {count} stops of that name in one instance"
        raise InvalidRequestError(f"--depot is {limits.depot!r}, and {cause}")
    return [depot, *range(depot), *range(depot + 1, len(rows))]


def _marked_depot(
    table: Table, rows: Sequence[Row], names: Sequence[str], customers: Container[int]
) -> int:
    """The row named Depot, or with that word for its type; with none, the first."""
    marks = [
        (index, place)
        for index, row in enumerate(rows)
        if _MENTION.search(" ".join(row.cells))
        for place, cell in enumerate(row.cells)
        if is_depot_word(cell)
    ]
    # A column that says so on most rows tells where orders come from, and marks no stop.
    counts = Counter(place for _, place in marks)
    marked = {i for i, place in marks if 2 * counts[place] <= len(rows) or is_depot_word(names[i])}
    likely = [i for i, name in enumerate(names) if _MENTION.search(name) and i not in customers]
    first_is_likely = likely[:1] == [0]
    found = sorted(marked - {i for i in marked if i in customers and first_is_likely})
    if len(found) > 1:
        raise _doubt(table, rows, names, found[1], found[0])
    if found and found[0] and first_is_likely:
        raise _doubt(table, rows, names, found[0], 0)
    if not found and likely and not first_is_likely:
        raise _doubt(table, rows, names, likely[0], 0)
    return found[0] if found else 0


def _doubt(
    table: Table, rows: Sequence[Row], names: Sequence[str], index: int, other: int
) -> Exception:
    cause = f"{names[index]!r} looks like a depot, but would be served as a customer"
    rival = f"{names[other]!r}, at {table.unit} {rows[other].line}"
    advice = "Name the one depot with --depot, or remove this row"
    return table.error(rows[index], f"{cause} of {rival}. {advice}")
