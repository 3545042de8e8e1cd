"""Reads a table of distances whose rows and columns are labelled with the stops' names."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np

from apportion.formats.limits import Limits
from apportion.formats.numbers import Numbers
from apportion.formats.table import Row, Table
from apportion.instances import Tsp
from apportion.places import Floats, Matrix

_GAPS = {"": math.nan} | dict.fromkeys(("inf", "infinity", "\u221e"), math.inf)


def is_header(rows: Sequence[Row]) -> bool:
    return _label_column(rows) is not None


def _label_column(rows: Sequence[Row]) -> int | None:
    """The one in which the next rows hold the first row's names. Numbers are names only in the
    first column."""
    names = {cell.casefold() for cell in rows[0].cells}
    columns = zip_longest(*(row.cells for row in rows[:5]), fillvalue="")
    for index, (corner, *cells) in enumerate(columns):
        labels = {cell.casefold() for cell in cells if not index or any(map(str.isalpha, cell))}
        if len(labels & names) - (corner.casefold() in labels) >= 2:
            return index
    return None


def _labels_first(table: Table) -> Table:
    column = _label_column([table.header, *islice(table.rows(), 4)]) or 0

    def moved(row: Row) -> Row:
        cells = row.cells
        return Row(row.line, [cells[column], *cells[:column], *cells[column + 1 :]])

    return replace(table, header=moved(table.header), rows=lambda: map(moved, table.rows()))


def read_matrix(table: Table, limits: Limits) -> Tsp:
    table = _labels_first(table)
    numbers = Numbers(table, (row.cells[1:] for _, row in _placed_rows(table)))
    headings = table.header.cells[1:]
    values, labels = np.empty((len(headings), len(headings))), [table.header] * len(headings)
    for stop, row in _placed_rows(table):
        values[stop] = _distances(numbers, headings, row)
        labels[stop] = Row(row.line, row.cells[:1])
    names = [label.cells[0] for label in labels]
    if (empty := np.isnan(values)).any():
        above = ~np.tri(len(names), dtype=bool)
        if not ((empty == above).all() or (empty == above.T).all()):
            i, j = divmod(int(empty.argmax()), len(names))
            cause = "is empty; write inf where there is no road"
            raise table.error(labels[i], f"{_leg(names[i], names[j])} {cause}")
        values = np.fmin(values, values.T)
    options, order = limits.options(table.path.stem, names)
    return Tsp(Matrix(values[np.ix_(order, order)] if order[0] else values), **options)


def _placed_rows(table: Table) -> Iterator[tuple[int, Row]]:
    """Each with its stop, and a zero on the diagonal."""
    headings = table.header.cells[1:]
    name, count = Counter(map(str.casefold, headings)).most_common(1)[0]
    if count > 1:
        raise table.error(table.header, f"each column needs its own name, and {count} are {name!r}")
    if "" in headings:
        raise table.error(table.header, "a column has no name")
    stops = {heading.casefold(): stop for stop, heading in enumerate(headings)}
    waiting = dict(stops)
    for row in table.rows():
        if (key := row.cells[0].casefold()) not in waiting:
            cause = "has a row already" if key in stops else "is not among the columns"
            raise table.error(row, f"{row.cells[0]!r} {cause}")
        row.cells[1 + stops[key]] = "0"
        yield waiting.pop(key), row
    if waiting:
        missing = headings[min(waiting.values())]
        raise table.error(table.header, f"{missing!r} has a column and no row")


def _distances(numbers: Numbers, headings: Sequence[str], row: Row) -> Floats:
    """NaN for an empty cell."""
    name, *cells = row.cells
    if (values := numbers.plain(cells)) is not None:
        return values
    values = np.array([_GAPS.get(cell.lower(), 0.0) for cell in cells])
    given = np.flatnonzero(values == 0).tolist()
    if (plain := numbers.plain([cells[j] for j in given])) is not None:
        values[given] = plain
    else:
        values[given] = [numbers.read(row, cells[j], _leg(name, headings[j])) for j in given]
    return values


def _leg(tail: str, head: str) -> str:
    return f"the distance from {tail!r} to {head!r}"
