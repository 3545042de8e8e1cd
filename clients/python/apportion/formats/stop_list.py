"""Makes instances of a table with a row for each stop. The filled columns decide the problem."""

import math
import re
from collections import defaultdict

import numpy as np

from apportion.formats.columns import TIMES, column_of, find_columns
from apportion.formats.limits import NUMBERS, Limits, flag
from apportion.formats.table import Numbers, Row, Table
from apportion.formats.text import FileError
from apportion.instances import Orienteering, PrizeCollecting, Routing, Tsp, VehicleRouting
from apportion.places import Floats, LatLng, Places, Points

_CLOCK = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d))?\s*([ap]m)?", re.IGNORECASE)
_SPAN = re.compile(r"\s*(?:[-\u2013]|\bto\b)\s*")
_DEGREES, _TEXT = ("latitude", "longitude"), ("instance", "name", "id")
_TOTALS = ("total", "totals", "grand total", "sum")


class ClockedRouting(VehicleRouting):
    """Its times were minutes, which a speed has turned into lengths."""

    per_minute: float


def read_stop_list(table: Table, limits: Limits) -> list[Routing]:
    columns = find_columns(table)
    if not table.rows:
        raise table.error(table.header, "there are no stops under the header")
    if any(cell.lower().rstrip(":") in _TOTALS for cell in table.rows[-1].cells):
        raise table.error(
            table.rows[-1], "this looks like a total, not a stop; remove or rename it"
        )
    if unused := [heading for heading in table.header.cells if heading and not column_of(heading)]:
        limits.notes.append(f"{table.path}: columns that were not used: {', '.join(unused)}")
    cells = {
        name: [row.cells[i] for row in table.rows]
        for name, i in columns.items()
        if name not in _TEXT
    }
    degrees = (cell for name in _DEGREES for cell in cells.get(name, ()))
    numbers = Numbers(table, (cell for column in cells.values() for cell in column), degrees)
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        if not (id := row.cells[columns["instance"]] if "instance" in columns else table.path.stem):
            raise table.error(row, "instance is empty; each row needs one")
        groups[id].append(row)
    return [
        _Stops(table, columns, numbers, limits, id, rows).instance() for id, rows in groups.items()
    ]


class _Stops:
    """The rows of one instance, with the depot's first."""

    def __init__(
        self,
        table: Table,
        columns: dict[str, int],
        numbers: Numbers,
        limits: Limits,
        id: str,
        rows: list[Row],
    ) -> None:
        self._table, self._columns, self._numbers, self._limits = table, columns, numbers, limits
        labels = [columns[name] for name in ("name", "id") if name in columns]
        names = [
            next(filter(None, (row.cells[i] for i in labels)), str(place))
            for place, row in enumerate(rows)
        ]
        self._options, order = limits.options(id, names)
        self._rows = [rows[i] for i in order]
        self._filled = {name for name, i in columns.items() if any(row.cells[i] for row in rows)}
        self._asked: set[str] = set()

    def instance(self) -> Routing:
        if self._columns.keys() >= {*_DEGREES}:
            places: Places = LatLng(*map(self._coordinates, _DEGREES))
        else:
            places = Points(self._coordinates("x"), self._coordinates("y"))
        of_fleet, of_choice = (
            sorted(self._filled & {*names}) for names in (("demand", *TIMES), ("prize", "penalty"))
        )
        if of_fleet and of_choice:
            raise self._error(
                f"has both {of_fleet[0]} and {of_choice[0]}, but a fleet skips no stop"
            )
        instance = (
            self._fleet(places)
            if of_fleet
            else self._choice(places)
            if of_choice
            else Tsp(places, **self._options)
        )
        if ignored := self._filled & {*NUMBERS} - self._asked:
            raise self._error(
                f"has a {min(ignored)}, but its columns make it {instance.problem}, which has none"
            )
        return instance

    def _choice(self, places: Places) -> Routing:
        prizes = self._amounts("prize")
        if "penalty" not in self._filled and (length := self._limit("max_length")) is not None:
            return Orienteering(places, prizes, length, **self._options)
        quota = self._limit("min_prize")
        if quota is None and "prize" in self._filled:
            wanted = "--min-prize" if "penalty" in self._filled else "--max-length, or --min-prize"
            raise self._error(f"has prizes, so it needs {wanted}")
        return PrizeCollecting(
            places, prizes, self._amounts("penalty"), quota or 0, **self._options
        )

    def _fleet(self, places: Places) -> VehicleRouting:
        capacity = self._limit("capacity") if "demand" in self._filled else 0
        if capacity is None:
            raise self._error("has demands, so it needs --capacity")
        vehicles = self._limit("max_vehicles")
        if vehicles is not None and vehicles % 1:
            raise self._error(f"has a max_vehicles of {vehicles:g}; it must be a whole number")
        per_minute = self._per_minute(places) if self._filled & {*TIMES} else None
        service, starts, ends = self._times(per_minute) if self._filled & {*TIMES} else ((), (), ())
        fleet = (ClockedRouting if per_minute else VehicleRouting)(
            places,
            self._amounts("demand"),
            capacity,
            max_vehicles=None if vehicles is None else int(vehicles),
            max_length=self._limit("max_length"),
            service_times=service,
            window_starts=starts,
            window_ends=ends,
            **self._options,
        )
        if isinstance(fleet, ClockedRouting) and per_minute:
            fleet.per_minute = per_minute
        return fleet

    def _per_minute(self, places: Places) -> float | None:
        speed, is_on_earth = self._limit("speed"), isinstance(places, LatLng)
        if speed is None and is_on_earth:
            raise self._error("has times, so it needs --speed, in km/h")
        if speed is not None and not 0 < speed < math.inf:
            raise self._error(f"has a speed of {speed:g}; it must be a positive number")
        return speed and speed * (1000 if is_on_earth else 1) / 60

    def _times(self, per_minute: float | None) -> tuple[Floats, Floats, Floats]:
        times, names = [], ("service_time", "window_start", "window_end")
        for row in self._rows:
            cells = [self._cell(row, name) for name in names]
            if window := self._cell(row, "window"):
                cells[1:] = _SPAN.split(window)
                if len(cells) != len(names):
                    raise self._table.error(row, f"window is {window!r}; write it as 8:00-12:30")
            times.append(
                [
                    self._minutes(row, cell, name, per_minute is not None) if cell else blank
                    for cell, name, blank in zip(cells, names, (0, 0, math.inf), strict=True)
                ]
            )
        service, starts, ends = np.array(times, float).T
        if per_minute and np.isfinite(ends).any() and ends[np.isfinite(ends)].max() <= 24:
            raise self._error("has windows that may be hours or minutes; write hours as 17:00")
        scale = per_minute or 1
        return service * scale, starts * scale, ends * scale

    def _minutes(self, row: Row, cell: str, name: str, has_speed: bool) -> float:
        if not (match := _CLOCK.fullmatch(cell)):
            return self._numbers.read(row, cell, name)
        if not has_speed:
            raise self._table.error(row, f"{name} is {cell!r}; a time of day needs --speed")
        hours = int(match[1]) % 12 + 12 * (match[4].lower() == "pm") if match[4] else int(match[1])
        return 60 * hours + int(match[2]) + int(match[3] or 0) / 60

    def _cell(self, row: Row, name: str) -> str:
        return row.cells[self._columns[name]] if name in self._columns else ""

    def _coordinates(self, name: str) -> list[float]:
        column, read = self._columns[name], self._numbers.read
        values = [read(row, row.cells[column], name, name in _DEGREES) for row in self._rows]
        most = {"latitude": 90, "longitude": 180}.get(name, math.inf)
        for row, value in zip(self._rows, values, strict=True):
            if abs(value) > most:
                raise self._table.error(
                    row, f"{name} is {value:g}; it must be from -{most} to {most}"
                )
        return values

    def _amounts(self, name: str) -> list[float]:
        """Only the depot's may be empty."""
        if name not in self._filled:
            return [0.0] * len(self._rows)
        cells = [self._cell(row, name) for row in self._rows]
        cells[0] = cells[0] or "0"
        return [
            self._numbers.read(row, cell, name) for row, cell in zip(self._rows, cells, strict=True)
        ]

    def _limit(self, name: str) -> float | None:
        """The flag, or else the column's one value."""
        self._asked.add(name)
        if (number := self._limits.use(name)) is not None:
            return number
        for row in self._rows:
            if cell := self._cell(row, name):
                earlier: float | None = number
                number = self._numbers.read(row, cell, name)
                if earlier not in (None, number):
                    raise self._table.error(
                        row,
                        f"{name} is {cell}, but was {earlier:g}; give one value, or {flag(name)}",
                    )
        return number

    def _error(self, cause: str) -> FileError:
        return self._table.error(self._rows[0], f"{self._options['id']!r} {cause}")
