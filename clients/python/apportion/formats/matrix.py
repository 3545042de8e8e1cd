"""Reads a table of distances whose rows and columns are the stops, with or without their names."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from apportion.formats.depot import depot_first
from apportion.formats.limits import Limits
from apportion.formats.numbers import Numbers
from apportion.formats.table import Row, Table, find_table
from apportion.instances import Tsp
from apportion.places import Floats, Matrix

_GAPS = {"": math.nan} | dict.fromkeys(("inf", "infinity", "\u221e"), math.inf)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_ZERO = re.compile(r"^0[0.,]*(e[-+]?\d+)?$")


def find_matrix(path: Path, text: str) -> Table | None:
    """With the stops' names across the top and down the side. If the file has none, they are the
    stops' numbers, from 0."""
    labelled = find_table(path, text, lambda rows: _label_column(rows) is not None)
    if labelled and not _is_distances(labelled.header.cells[1:]):
        return _labels_first(labelled)
    table = labelled or find_table(path, text, lambda rows: _starts_distances(rows[0]))
    if table is None:
        return None
    corner, *top = table.header.cells
    rows = [table.header, *islice(table.rows(), min(len(top), 4))]
    is_diagonal = len({_ZERO.sub("0", row.cells[i].lower()) for i, row in enumerate(rows)}) == 1
    is_counted = any(top == [*map(str, range(i, i + len(top)))] for i in (0, 1))
    has_number = _NUMBER.fullmatch(corner)
    if labelled and is_diagonal and is_counted == bool(has_number):
        cause = "its first row and column may be the stops' numbers, or distances"
        advice = "Put a new word in its first cell if they are numbers, or add the stops' names"
        raise table.error(table.header, f"{cause}. {advice}")
    if labelled and (is_counted or not has_number):
        return _labels_first(labelled)
    if fault := _why_not_distances(table, is_diagonal):
        wanted = "latitude and longitude, or x and y"
        cause = f"there is no header that names {wanted}, and this is no matrix of distances"
        raise table.error(table.header, f"{cause}: {fault}")
    return _numbered(table)


def _starts_distances(row: Row) -> bool:
    """Its first cell is on the diagonal, and may be anything but a row split at the wrong mark."""
    return _is_distances(row.cells[1:]) and not re.search(r"[;\t|]", row.cells[0])


def _is_distances(cells: Sequence[str]) -> bool:
    return bool(cells) and all(_NUMBER.fullmatch(cell) or cell.lower() in _GAPS for cell in cells)


def _why_not_distances(table: Table, is_diagonal: bool) -> str | None:
    width = len(table.header.cells)
    for row in table.title:
        if len(row.cells) >= width:
            word = next((cell for cell in row.cells[1:] if not _is_distances([cell])), "")
            return f"line {row.line} has {word[:40]!r}, and no row is labelled with it"
    if (height := 1 + sum(1 for _ in table.rows())) != width:
        return f"it has {height} rows and {width} columns"
    return None if is_diagonal else "its diagonal is not one value, such as 0"


def _numbered(table: Table) -> Table:
    def rows() -> Iterator[Row]:
        for stop, row in enumerate(chain([table.header], table.rows())):
            yield Row(row.line, [str(stop), *row.cells])

    names = map(str, range(len(table.header.cells)))
    return replace(table, header=Row(table.header.line, ["", *names]), rows=rows)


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
    order = depot_first(table, labels, names, limits, customers=())
    return Tsp(
        Matrix(values[np.ix_(order, order)] if order[0] else values),
        id=table.path.stem,
        stop_ids=[names[stop] for stop in order],
        source=table.source([labels[stop] for stop in order]),
    )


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
