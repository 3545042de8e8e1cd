"""Reads a table of distances whose rows and columns are labelled with the stops' names."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from apportion.formats.limits import Limits
from apportion.formats.table import Numbers, Row, Table
from apportion.instances import Tsp
from apportion.places import Floats, Matrix

_NO_ROAD = ("inf", "infinity", "\u221e")


def is_header(rows: Sequence[Row]) -> bool:
    """Most of the next rows begin with one of its names."""
    labels = {cell.casefold() for cell in rows[0].cells[1:]}
    return len(labels & {row.cells[0].casefold() for row in rows[1:5]}) >= 2


def read_matrix(table: Table, limits: Limits) -> Tsp:
    names = table.header.cells[1:]
    name, count = Counter(map(str.casefold, names)).most_common(1)[0]
    if count > 1 or "" in names:
        raise table.error(
            table.header,
            f"each column needs its own name, and {count} are {name!r}"
            if count > 1
            else "a column has no name",
        )
    rows, known = dict[str, Row](), {*map(str.casefold, names)}
    for row in table.rows:
        if (key := row.cells[0].casefold()) not in known or rows.setdefault(key, row) is not row:
            cause = "has a row already" if key in known else "is not among the columns"
            raise table.error(row, f"{row.cells[0]!r} {cause}")
    if missing := [name for name in names if name.casefold() not in rows]:
        raise table.error(table.header, f"{missing[0]!r} has a column and no row")
    ordered = [rows[name.casefold()] for name in names]
    names = [row.cells[0] for row in ordered]
    options, order = limits.options(table.path.stem, names)
    values = _distances(table, names, ordered)
    return Tsp(Matrix(values[np.ix_(order, order)]), **options)


def _distances(table: Table, names: Sequence[str], rows: Sequence[Row]) -> Floats:
    cells = [row.cells[1:] for row in rows]
    for index, own in enumerate(cells):
        own[index] = "0"
    if table.usual_mark != ",":
        with suppress(ValueError):  # Plain numbers, which are all that a large file holds.
            if ((values := np.array(cells, float)) >= 0).all():
                return values
    numbers = Numbers(table, (cell for own in cells for cell in own))
    is_empty = np.array([[not cell for cell in own] for own in cells])
    is_half = any(
        (is_empty == half).all()
        for half in (~np.tri(len(cells), dtype=bool), ~np.tri(len(cells), dtype=bool).T)
    )
    values = np.zeros(is_empty.shape)
    for (i, j), empty in np.ndenumerate(is_empty):
        name, cell = f"the distance from {names[i]!r} to {names[j]!r}", cells[i][j]
        if empty and not is_half:
            raise table.error(rows[i], f"{name} is empty; write inf where there is no road")
        if not empty:
            values[i, j] = np.inf if cell.lower() in _NO_ROAD else numbers.read(rows[i], cell, name)
    return values + values.T if is_half else values
