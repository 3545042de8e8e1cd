"""Reads the benchmark layouts of job shop and facility location, which are little but numbers."""

import re
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np

from apportion.facility_location import FacilityLocation
from apportion.formats.text import FileError
from apportion.instances import Instance
from apportion.job_shop import JobShop
from apportion.places import Floats, Matrix

_COMMENTS = r"(?:\s*#[^\n]*\n)*+\s*"
_SIZES = re.compile(
    rf"{_COMMENTS}[1-9]\d*[ \t]+[1-9]\d*(?:[ \t]+[1-9]\d*)?[ \t]*(?:\n|$)", re.ASCII
)
_TITLE = re.compile(rf"{_COMMENTS}(nb\s+of\s+jobs|file:)", re.IGNORECASE)
_MOST_VERTICES = 5000  # Of a graph, whose distances become a table.


class Line(NamedTuple):
    number: int
    words: list[str]


def read_or_library(path: Path, text: str) -> list[Instance] | None:
    """None if the text has none of these layouts."""
    if not ((title := _TITLE.match(text)) or _SIZES.match(text)):
        return None
    split = enumerate((line.partition("#")[0].split() for line in text.split("\n")), 1)
    lines = [Line(number, words) for number, words in split if words]
    if title and title[1].lower() == "file:":
        return [_simple(path, lines[1:])]
    if title:
        return [*_taillard(path, lines)]
    if len(lines[0].words) == 3:
        return [_graph(path, lines)]
    # One machine's jobs also have two numbers on each line, but nothing follows them.
    sites = int(lines[0].words[0][:9])
    if len(lines) > sites + 1 and all(len(line.words) == 2 for line in lines[1 : sites + 1]):
        return [_warehouses(path, lines)]
    return [_standard(path, lines)]


def _numbers(path: Path, lines: list[Line], count: int, what: str) -> Floats:
    """Exactly so many, however they are spread over the lines."""
    values: list[float] = []
    for line in lines:
        try:
            values += (row := [*map(float, line.words)])
        except ValueError:
            row = [np.nan]
        if not np.isfinite(sum(row)):
            raise FileError(
                path, line.number, f"expected numbers, found {' '.join(line.words)[:60]!r}"
            )
        if len(values) > count:
            raise FileError(
                path, line.number, f"there are more than the {count:,} numbers of {what}"
            )
    if len(values) < count:
        cause = f"there are only {len(values):,} of the {count:,} numbers of {what}"
        raise FileError(path, lines[-1].number if lines else None, cause)
    return np.array(values)


def _sizes(path: Path, lines: list[Line], count: int) -> list[int]:
    words = lines[0].words[:count] if lines else []
    if len(words) < count or not all(re.fullmatch(r"[1-9][0-9]{0,8}", word) for word in words):
        raise FileError(
            path, lines[0].number if lines else None, f"expected {count} sizes, each at least 1"
        )
    return [*map(int, words)]


def _whole(path: Path, line: Line, values: Floats, name: str, first: int, count: int) -> list[int]:
    """Counted from 0."""
    if (bad := (values < first) | (values >= first + count) | (values % 1 != 0)).any():
        cause = (
            f"there is no {name} {values[bad][0]:g}; they are from {first} to {first + count - 1}"
        )
        raise FileError(path, line.number, cause)
    return [int(value) - first for value in values.tolist()]


def _standard(path: Path, lines: list[Line]) -> JobShop:
    """Jobs and machines; then a line of machines and durations in turn for each job."""
    (jobs, machines), rows = _sizes(path, lines, 2), []
    if len(lines) - 1 != jobs:
        raise FileError(
            path, lines[0].number, f"this says {jobs:,} jobs, and {len(lines) - 1:,} lines follow"
        )
    for line in lines[1:]:
        if len(line.words) % 2:
            raise FileError(
                path, line.number, "a job needs a machine and a duration for each operation"
            )
        rows.append(_numbers(path, [line], len(line.words), "a job"))
    # Machines count from 0, or in some files from 1.
    first = int(
        all(row[::2].min() > 0 for row in rows) and any(machines in row[::2] for row in rows)
    )
    return JobShop(
        (
            (_whole(path, line, row[::2], "machine", first, machines), row[1::2])
            for line, row in zip(lines[1:], rows, strict=True)
        ),
        machine_ids=map(str, range(1, machines + 1))
        if first and machines <= sum(map(len, rows))
        else (),
        id=path.stem,
    )


def _taillard(path: Path, lines: list[Line]) -> Iterator[JobShop]:
    """For each instance: a title, its sizes, and tables under "Times" and "Machines"."""
    starts = [index for index, line in enumerate(lines) if line.words[0].lower() == "nb"]
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(lines)], strict=True), 1):
        jobs, machines = _sizes(path, own := lines[start + 1 : end], 2)
        headings = [line.words[0].lower().rstrip(":") for line in own[1 : jobs + 3 : jobs + 1]]
        if len(own) != 2 * jobs + 3 or headings != ["times", "machines"]:
            cause = f"expected the line Times and {jobs:,} rows, and then Machines and as many"
            raise FileError(path, own[0].number, cause)
        times, routes = own[2 : jobs + 2], own[jobs + 3 :]
        pairs = [
            (
                _whole(
                    path, route, _numbers(path, [route], machines, "a job"), "machine", 1, machines
                ),
                _numbers(path, [row], machines, "a job"),
            )
            for route, row in zip(routes, times, strict=True)
        ]
        id = f"{path.stem}-{number}" if len(starts) > 1 else path.stem
        yield JobShop(pairs, machine_ids=map(str, range(1, machines + 1)), id=id)


def _warehouses(path: Path, lines: list[Line]) -> FacilityLocation:
    """Sites and customers; each site's capacity and opening cost; then each customer's demand and
    costs. Those include the demand, and the uncapacitated sets ignore the capacities."""
    sites, customers = _sizes(path, lines, 2)
    costs = [Line(line.number, line.words[1:]) for line in lines[1 : sites + 1]]
    table = _numbers(path, lines[sites + 1 :], customers * (sites + 1), "the customers")
    return FacilityLocation(
        costs=table.reshape(customers, -1)[:, 1:],
        opening_costs=_numbers(path, costs, sites, "the sites"),
        site_ids=map(str, range(1, sites + 1)),
        customer_ids=map(str, range(1, customers + 1)),
        id=path.stem,
    )


def _simple(path: Path, lines: list[Line]) -> FacilityLocation:
    """UflLib's: sites and customers; then each site's number, opening cost and costs."""
    sites, customers = _sizes(path, lines, 2)
    table = _numbers(path, lines[1:], sites * (customers + 2), "the sites").reshape(sites, -1)
    return FacilityLocation(
        costs=table[:, 2:].T,
        opening_costs=table[:, 1],
        site_ids=(f"{number:g}" for number in table[:, 0]),
        customer_ids=map(str, range(1, customers + 1)),
        id=path.stem,
    )


def _graph(path: Path, lines: list[Line]) -> FacilityLocation:
    """Vertices, edges and medians; then each edge's ends and length. The last of an edge counts."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import shortest_path

    vertices, edges, medians = _sizes(path, lines, 3)
    if vertices > _MOST_VERTICES:
        raise FileError(
            path,
            lines[0].number,
            f"there are {vertices:,} vertices; the most is {_MOST_VERTICES:,}",
        )
    lengths = {}
    for number, (a, b, length) in enumerate(
        batched(_numbers(path, lines[1:], 3 * edges, "the edges").tolist(), 3, strict=True), 1
    ):
        if length < 0 or not all(end.is_integer() and 1 <= end <= vertices for end in (a, b)):
            cause = f"edge {number} needs two vertices from 1 to {vertices} and a length from 0"
            raise FileError(path, lines[number].number if len(lines) == edges + 1 else None, cause)
        lengths[int(min(a, b)) - 1, int(max(a, b)) - 1] = length
    graph = coo_array(([*lengths.values()], np.array([*lengths]).T), shape=(vertices, vertices))
    return FacilityLocation(
        Matrix(shortest_path(graph.tocsr(), directed=False)),
        site_count=medians,
        customer_ids=map(str, range(1, vertices + 1)),
        id=path.stem,
    )
