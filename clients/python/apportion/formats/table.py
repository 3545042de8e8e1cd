"""Rows of text cells as a spreadsheet saves them, and the numbers in them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from apportion.formats.text import FileError

_DELIMITERS, _MOST_TITLE_ROWS = ",;\t|", 30
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # Such as 1,234, which can be read two ways.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other} '\xa0\u202f]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Table:
    """Every row is as wide as the header."""

    path: Path
    header: Row
    rows: list[Row]
    usual_mark: str | None = "."
    """The decimal mark that goes with the delimiter, if one does."""
    unit: str = "line"
    """What a row's number counts."""

    def error(self, row: Row, cause: str) -> FileError:
        if self.unit == "line":
            return FileError(self.path, row.line, cause)
        return FileError(self.path, None, f"{self.unit} {row.line}: {cause}" if row.line else cause)


def find_table(path: Path, text: str, is_header: Callable[[Sequence[Row]], bool]) -> Table | None:
    """The table under the first row that begins one, by any delimiter. Rows above are a title."""
    found = []
    for delimiter in _DELIMITERS:
        first = [*islice(_rows(path, text, delimiter, strict=False), _MOST_TITLE_ROWS)]
        found += [(row.line, delimiter) for i, row in enumerate(first) if is_header(first[i:])]
    if not found:
        return None
    line, delimiter = min(found, key=lambda pair: pair[0])
    header, *rows = (row for row in _rows(path, text, delimiter, strict=True) if row.line >= line)
    width = len(header.cells)
    for row in rows:
        if len(row.cells) > width:
            cause = f"this row has {len(row.cells)} cells, and the header has {width}"
            raise FileError(
                path, row.line, f"{cause}; put quotes around a cell that holds {delimiter!r}"
            )
        row.cells.extend([""] * (width - len(row.cells)))
    return Table(path, header, rows, {",": ".", ";": ","}.get(delimiter))


def _rows(path: Path, text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    """Those that are not empty, less their empty cells at the end."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    line = 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            # A quote that is never closed takes in the rows after it, up to the next quote.
            if strict and reader.line_num > line and _holds_rows(cells, delimiter):
                raise FileError(path, line, "a quote that opens here takes in the rows below it")
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise FileError(path, line, f"this is not CSV: {error}") from None


def _holds_rows(cells: Sequence[str], delimiter: str) -> bool:
    pair = re.compile(rf"\d\s*{re.escape(delimiter)}\s*-?\d")
    return any(pair.search(cell.partition("\n")[2]) for cell in cells)


class Numbers:
    """Reads a table's numbers by its own decimal mark, which `cells` show where they can be read
    only one way. `degrees` are cells that cannot be thousands."""

    def __init__(self, table: Table, cells: Iterable[str], degrees: Iterable[str] = ()) -> None:
        marked = (
            cell for cell in cells if ("." in cell or "," in cell) and not _GROUPED.fullmatch(cell)
        )
        self._table, marks = table, {_mark(cell) for cell in (*marked, *degrees)} - {None}
        usual = table.usual_mark
        if len(marks) == 1:
            self._mark = marks.pop()
        else:
            self._mark = None if marks else usual or "."
        self._groups = self._mark == usual  # Only then is the other mark surely for thousands.

    def read(self, row: Row, cell: str, name: str, is_degrees: bool = False) -> float:
        text = cell.replace("\u2212", "-")
        mark = _mark(text) or "."
        if not is_degrees and _GROUPED.fullmatch(text) and mark != self._mark:
            if not (self._groups and self._mark == "."):
                whole, decimal = text.replace(mark, ""), f"{text}0"
                raise self._table.error(
                    row,
                    f"{name} is {cell!r}, which can be read two ways; write {whole} or {decimal}",
                )
            mark = "."
        if _NUMBER[mark].fullmatch(text):
            plain = re.sub(rf"[^-+eE\d{mark}]", "", text).replace(",", ".")
            if any(map(str.isdigit, plain.lower().partition("e")[0])) and math.isfinite(
                number := float(plain)
            ):
                return number
        cause = f"is {cell[:40]!r}, which is not a number" if cell else "is empty"
        raise self._table.error(row, f"{name} {cause}")


def _mark(cell: str) -> str | None:
    """The decimal mark that a cell shows. One that comes twice is for thousands."""
    last = max(".,", key=cell.rfind)
    if last not in cell:
        return None
    return last if cell.count(last) == 1 else ".,".replace(last, "")
