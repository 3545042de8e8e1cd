"""What the tables with a row for each stop, operation or site have in common."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from apportion.formats.columns import Column, Headings
from apportion.formats.limits import Limits
from apportion.formats.numbers import Numbers
from apportion.formats.scales import Scales
from apportion.formats.table import Row, Table
from apportion.formats.unread import judge_unread
from apportion.places import Floats, LatLng, Points

_MOST_DEGREES = {"latitude": 90, "longitude": 180}
_TOTALS = ("total", "totals", "grand total", "sum")


def rows_of(table: Table, limits: Limits, known: Headings, noun: str) -> list[Row]:
    """`noun` is what each stands for."""
    if not (rows := [*table.rows()]):
        raise table.error(table.header, f"there are no {noun}s under the header")
    if any(cell.lower().rstrip(":") in _TOTALS for cell in rows[-1].cells):
        article = "an" if noun[0] in "aeiou" else "a"
        raise table.error(
            rows[-1], f"this looks like a total, not {article} {noun}; remove or rename it"
        )
    judge_unread(table, rows, limits, known)
    return rows


def numbers_in(
    table: Table, columns: Mapping[str, Column], rows: Sequence[Row], text: Collection[str]
) -> Numbers:
    """`text` names the fields that hold none."""
    cells = {k: [row.cells[c.place] for row in rows] for k, c in columns.items() if k not in text}
    return Numbers(
        table, cells.values(), [cell for name in _MOST_DEGREES for cell in cells.get(name, ())]
    )


def by_instance(
    table: Table, columns: Mapping[str, Column], rows: Sequence[Row]
) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if not (
            id := row.cells[columns["instance"].place] if "instance" in columns else table.path.stem
        ):
            raise table.error(row, "instance is empty; each row needs one")
        groups[id].append(row)
    return groups


@dataclass(frozen=True)
class Cells:
    """Those of some rows, by field."""

    table: Table
    columns: Mapping[str, Column]
    numbers: Numbers
    rows: Sequence[Row]

    def of(self, field: str) -> list[str]:
        """All are empty if there is no such column."""
        if (column := self.columns.get(field)) is None:
            return [""] * len(self.rows)
        return [row.cells[column.place] for row in self.rows]

    def read(self, field: str, cells: Sequence[str] | None = None) -> Floats:
        """In the instance's unit. `cells` stand in for the field's own."""
        cells = self.of(field) if cells is None else cells
        if (values := self.numbers.plain(cells)) is None:
            pairs = zip(self.rows, cells, strict=True)
            values = np.array(
                [self.numbers.read(*pair, field, field in _MOST_DEGREES) for pair in pairs]
            )
        return values * Scales(self.table, self.columns).factor(field)

    def places(self) -> LatLng | Points:
        if self.columns.keys() >= _MOST_DEGREES.keys():
            return LatLng(*map(self._coordinates, _MOST_DEGREES))
        return Points(self._coordinates("x"), self._coordinates("y"))

    def _coordinates(self, field: str) -> Floats:
        values, most = self.read(field), _MOST_DEGREES.get(field, math.inf)
        if (beyond := np.abs(values) > most).any():
            cause = f"{field} is {values[beyond][0]:g}; it must be from -{most} to {most}"
            raise self.table.error(self.rows[int(beyond.argmax())], cause)
        return values
