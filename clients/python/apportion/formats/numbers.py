"""Reads the numbers in a table's cells, whichever decimal mark it was saved with."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from apportion.formats.table import Row, Table
from apportion.places import Floats

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # Such as 1,234, which can be read two ways.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other} '\xa0\u202f]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_MARKED_TWICE = re.compile(r"[.,][^.,\n]*[.,]")
_PLAIN = b"0123456789+-eE"


class Numbers:
    """The table's decimal mark is the one that its `lines`, which are rows or columns of cells,
    show where they can be read only one way. `degrees` are cells that cannot be thousands."""

    def __init__(
        self, table: Table, lines: Iterable[Sequence[str]], degrees: Sequence[str] = ()
    ) -> None:
        self._table, marks = table, _marks(degrees, is_degrees=True).union(*map(_marks, lines))
        if len(marks) == 1:
            self._mark: str | None = marks.pop()
        else:
            self._mark = None if marks else table.usual_mark or "."
        # Only then is the other mark surely for thousands.
        self._groups = self._mark == table.usual_mark

    def plain(self, cells: Sequence[str]) -> Floats | None:
        """All at once; None unless each is a bare number with no mark but the table's."""
        if "".join(cells).encode().translate(None, _PLAIN + (self._mark or "").encode()):
            return None
        if self._mark == ",":
            cells = [cell.replace(",", ".") for cell in cells]
        with suppress(ValueError):
            values = np.fromiter(map(float, cells), float, len(cells))
            return values if np.isfinite(values).all() else None
        return None

    def read(self, row: Row, cell: str, name: str, is_degrees: bool = False) -> float:
        text = cell.replace("\u2212", "-")
        mark = _mark(text) or "."
        if not is_degrees and _GROUPED.fullmatch(text) and mark != self._mark:
            if not (self._groups and self._mark == "."):
                choices = f"write {text.replace(mark, '')} or {text}0"
                cause = f"{name} is {cell!r}, which can be read two ways; {choices}"
                raise self._table.error(row, cause)
            mark = "."
        if _NUMBER[mark].fullmatch(text):
            with suppress(ValueError):  # The pattern lets a number have no digits.
                number = float(re.sub(rf"[^-+eE\d{mark}]", "", text).replace(",", "."))
                if math.isfinite(number):
                    return number
        cause = f"is {cell[:40]!r}, which is not a number" if cell else "is empty"
        raise self._table.error(row, f"{name} {cause}")


def _marks(cells: Sequence[str], is_degrees: bool = False) -> set[str]:
    text = "\n".join(cells)
    kinds = ("." in text) + ("," in text)
    telling = (
        c for c in cells if ("." in c or "," in c) and (is_degrees or not _GROUPED.fullmatch(c))
    )
    agree = kinds < 2 and not _MARKED_TWICE.search(text)  # Then the first speaks for all.
    return {mark for cell in islice(telling, kinds if agree else None) if (mark := _mark(cell))}


def _mark(cell: str) -> str | None:
    """The decimal mark that a cell shows. One that comes twice is for thousands."""
    last = max(".,", key=cell.rfind)
    if last not in cell:
        return None
    return last if cell.count(last) == 1 else ".,".replace(last, "")
