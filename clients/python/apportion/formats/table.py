"""Rows of text cells, as a spreadsheet saves them."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from apportion.formats.text import FileError
from apportion.instances import Source

_DELIMITERS, _MOST_TITLE_ROWS = ",;\t|", 30
_LINE = re.compile(r".*\n|.+")  # `io.StringIO` would copy the text, at four bytes a letter.


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Table:
    path: Path
    header: Row
    rows: Callable[[], Iterator[Row]]
    """Splits them anew, so that a large matrix is never held as cells. Each reaches at least to
    the last column that can be used."""
    usual_mark: str | None = "."
    """The decimal mark that goes with the delimiter, if one does."""
    unit: str = "line"
    """What a row's number counts."""
    title: Sequence[Row] = ()
    """The rows above the header."""

    def source(self, rows: Sequence[Row]) -> Source:
        return Source(self.path.name, [row.line for row in rows], self.unit)

    def error(self, row: Row, cause: str) -> FileError:
        if self.unit == "line":
            return FileError(self.path, row.line, cause)
        return FileError(self.path, None, f"{self.unit} {row.line}: {cause}" if row.line else cause)


def find_table(path: Path, text: str, is_header: Callable[[Sequence[Row]], bool]) -> Table | None:
    """The table under the first row that begins one, by any delimiter. Rows above are a title."""
    found = []
    for delimiter in _DELIMITERS:
        first = [*islice(_rows(path, text, delimiter, strict=False), _MOST_TITLE_ROWS)]
        found += [
            (row, delimiter, first[:i]) for i, row in enumerate(first) if is_header(first[i:])
        ]
    if not found:
        return None
    header, delimiter, title = min(found, key=lambda each: each[0].line)
    width = len(header.cells)

    def rows() -> Iterator[Row]:
        for row in _rows(path, text, delimiter, strict=True):
            if row.line <= header.line:
                continue
            if len(row.cells) > width:
                cause = f"this row has {len(row.cells)} cells, and the header has {width}"
                advice = f"put quotes around a cell that holds {delimiter!r}"
                raise FileError(path, row.line, f"{cause}; {advice}")
            row.cells.extend([""] * (width - len(row.cells)))
            yield row

    return Table(path, header, rows, {",": ".", ";": ","}.get(delimiter), title=title)


def _rows(path: Path, text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    """Those that are not empty, less their empty cells at the end."""
    lines = (match[0] for match in _LINE.finditer(text))
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t"), 1
    try:
        for raw in reader:
            cells = [*map(str.strip, raw)]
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
