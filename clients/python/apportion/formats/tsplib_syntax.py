"""Splits a file of the TSPLIB family into headers and sections, keeping the line numbers."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from apportion.formats.text import FileError
from apportion.places import Floats

_SECTION = re.compile(r"([A-Z_]+_SECTION)\b\s*:?(.*)", re.IGNORECASE)
_HEADER = re.compile(r"([A-Z_]{4,})(?:\s*:|\s)(.*)", re.IGNORECASE)


@dataclass
class Entry:
    """A header with its value, or a section with its rows."""

    line: int
    value: str = ""
    rows: list[tuple[int, str]] = field(default_factory=list)


class Document:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.entries: dict[str, Entry] = {}
        section, ended = None, False
        for number, padded in enumerate(text.split("\n"), 1):
            line = padded.strip()
            if not line:
                continue
            if ended:
                raise FileError(path, number, "there is more text after EOF")
            if line.upper() == "EOF":
                ended = True
            elif line[0].isalpha() and (match := _SECTION.fullmatch(line)):
                section = self._add(match[1].upper(), Entry(number))
                section.rows += [(number, match[2])] if match[2] else []
            elif line[0].isalpha() and (match := _HEADER.fullmatch(line)):
                self._add(match[1].upper(), Entry(number, match[2].strip()))
                section = None
            elif section is not None:
                section.rows.append((number, line))
            else:
                cause = f"expected 'KEY : value' or a section's name, found {line[:40]!r}"
                raise FileError(path, number, cause)

    def _add(self, key: str, entry: Entry) -> Entry:
        if key in self.entries and key != "COMMENT":
            cause = f"{key} was already given on line {self.entries[key].line}"
            raise FileError(self.path, entry.line, cause)
        self.entries[key] = entry
        return entry

    def error(self, key: str, cause: str) -> FileError:
        return FileError(self.path, self.entry(key).line, f"{key} {cause}")

    def entry(self, key: str) -> Entry:
        if key not in self.entries:
            raise FileError(self.path, None, f"{key} is missing")
        return self.entries[key]

    def word(self, key: str) -> str:
        """A header's first word; some published files add a remark after it."""
        return (self.entry(key).value.upper().split() or [""])[0]

    def number(self, key: str) -> float:
        entry = self.entry(key)
        try:
            return float(entry.value)
        except ValueError:
            raise self.error(key, f"is {entry.value!r}; it must be a number") from None

    def count(self, key: str) -> int:
        number = self.number(key)
        if not (number.is_integer() and number >= 1):
            raise self.error(key, f"is {number:g}; it must be a whole number, at least 1")
        return int(number)

    def numbers(self, key: str) -> Floats:
        """All the numbers of a section, however they are spread over lines."""
        return np.fromiter(chain.from_iterable(self.rows(key)), float)

    def rows(self, key: str) -> Iterator[list[float]]:
        return (self._row(key, *row) for row in self.entry(key).rows)

    def table(
        self, key: str, n: int, columns: int, item: str = "stop", counted_by: str = "DIMENSION"
    ) -> Floats:
        """A section with a row for each item, in any order: its number from 1, then `columns`."""
        rows = self.entry(key).rows
        if len(rows) != n:
            raise self.error(key, f"has {len(rows)} rows, but {counted_by} is {n}")
        table, lines = np.empty((n, columns)), dict[float, int]()
        for line, text in rows:
            stop, *values = self._row(key, line, text)
            if len(values) != columns:
                cause = f"has {len(values) + 1} numbers in this row; it needs {columns + 1}"
            elif not all(map(math.isfinite, values)):
                cause = "has a number that is not finite"
            elif not (stop.is_integer() and 1 <= stop <= n):
                cause = f"numbers a {item} {stop:g}; {item}s are numbered from 1 to {n}"
            elif lines.setdefault(stop, line) != line:
                cause = f"already gave {item} {stop:g} on line {lines[stop]}"
            else:
                table[int(stop) - 1] = values
                continue
            raise FileError(self.path, line, f"{key} {cause}")
        return table

    def _row(self, key: str, line: int, text: str) -> list[float]:
        try:
            return list(map(float, text.split()))
        except ValueError as error:
            word = str(error).partition(": ")[2][:40]
            raise FileError(self.path, line, f"{key} has {word}, which is not a number") from None
