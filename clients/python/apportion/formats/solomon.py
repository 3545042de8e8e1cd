"""Reads Solomon's layout for time windows, and Li and Lim's for pickups and deliveries."""

import math
import re
from pathlib import Path

import numpy as np

from apportion.dispatch import Dispatch, Order, Stop, Vehicle, Window
from apportion.formats.text import FileError
from apportion.instances import Source, VehicleRouting
from apportion.places import Floats, Points, Rounding

_SOLOMON = re.compile(r"^\s*VEHICLE\s+NUMBER\s+CAPACITY\s*$", re.MULTILINE | re.IGNORECASE)
_NUMBER = r"[ \t]+-?[\d.]+"
# A line of three numbers, and then stop 0 with eight more.
_LI_AND_LIM = re.compile(rf"\s*\d+(?:{_NUMBER}){{2}}[ \t\r]*\n\s*0(?:{_NUMBER}){{8}}\s")
_HEADINGS = re.compile(r"CUSTOMER|CUST\s+NO\..*", re.IGNORECASE)


def read_solomon(path: Path, text: str) -> VehicleRouting | Dispatch | None:
    """None if the text has neither layout."""
    if _LI_AND_LIM.match(text):
        return _pairs(path, *_rows(path, text, 0, 3, 9))
    if not (head := _SOLOMON.search(text)):
        return None
    (vehicles, capacity), table, lines = _rows(
        path, text, text.count("\n", 0, head.end()) + 1, 2, 7
    )
    _, x, y, demands, opens, closes, service = table.T
    return VehicleRouting(
        Points(x, y, Rounding.TENTHS),
        demands,
        capacity,
        max_vehicles=int(vehicles),
        service_times=service,
        window_starts=opens,
        window_ends=closes,
        id=path.stem,
        source=Source(path.name, range(len(lines)), "node"),
    )


def _rows(
    path: Path, text: str, skipped: int, of_fleet: int, of_stop: int
) -> tuple[list[float], Floats, list[int]]:
    """The fleet's line, the stops' table and its lines. The counts are of a line's numbers."""
    rows: list[list[float]] = []
    lines = []
    for line, words in enumerate(text.split("\n")[skipped:], skipped + 1):
        if not words.strip() or _HEADINGS.fullmatch(words.strip()):
            continue
        try:
            row = [*map(float, words.split())]
        except ValueError:
            row = []
        wanted = of_stop if rows else of_fleet
        if len(row) != wanted or not all(map(math.isfinite, row)):
            raise FileError(path, line, f"expected {wanted} numbers, found {words.strip()[:60]!r}")
        if rows and row[0] != len(rows) - 1:
            raise FileError(path, line, f"expected stop {len(rows) - 1}, found {row[0]:g}")
        rows.append(row)
        lines.append(line)
    if len(rows) < 2 or not rows[0][0].is_integer():
        raise FileError(path, None, "there must be a whole number of vehicles, and then the stops")
    return rows[0], np.array(rows[1:]), lines[1:]


def _pairs(path: Path, fleet: list[float], table: Floats, lines: list[int]) -> Dispatch:
    """These are scored by vehicles first, so each costs more than all could drive. The speed in the
    files is 0 or 1, and is published as meaning 1."""
    rows, orders = table.tolist(), []
    stops = [Stop(node, row[6], (Window(row[4], row[5]),)) for node, row in enumerate(rows)]
    for node, (_, _, _, load, _, _, _, pickup, delivery) in enumerate(rows[1:], 1):
        other = rows[int(pickup + delivery)] if pickup + delivery in range(1, len(rows)) else None
        if not other or other[7:] != ([0, node] if pickup else [node, 0]) or other[3] != -load:
            cause = (
                f"stop {node} and the stop that it names are not each other's pickup and delivery"
            )
            raise FileError(path, lines[node], cause)
        if delivery:
            ends = {"pickup": stops[node], "delivery": stops[int(delivery)]}
            orders.append(Order(str(node), load=(load,), **ends))  # type: ignore[arg-type]
    count, capacity, speed = fleet
    shift = Window(*rows[0][4:6])
    vehicle = Vehicle(
        "1",
        count=int(count),
        start=0,
        end=0,
        capacity=(capacity,),
        shift=shift,
        speed=speed or 1,
        fixed_cost=10 ** math.ceil(math.log10(max(count * shift.end * (speed or 1), 1))),
    )
    source = Source(path.name, range(len(rows)), "node")
    return Dispatch(
        Points(table[:, 1], table[:, 2]), [vehicle], orders, id=path.stem, source=source
    )
