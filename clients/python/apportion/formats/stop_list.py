"""Makes instances of a table with a row for each stop. The filled columns decide the problem."""

import math
from dataclasses import replace

import numpy as np

from apportion.formats.columns import OF_STOPS, TIMES, Column, find_columns
from apportion.formats.depot import depot_first
from apportion.formats.limits import NUMBERS, Limits, flag
from apportion.formats.lists import Cells, by_instance, numbers_in, rows_of
from apportion.formats.numbers import Numbers
from apportion.formats.scales import Scales
from apportion.formats.table import Row, Table
from apportion.formats.text import FileError
from apportion.formats.times import Times
from apportion.instances import Options, Orienteering, PrizeCollecting, Routing, Tsp, VehicleRouting
from apportion.places import Floats, LatLng, Places

_TEXT = ("instance", "name", "id")


def read_stop_list(table: Table, limits: Limits) -> list[Routing]:
    columns, rows = find_columns(table, limits), rows_of(table, limits, OF_STOPS, "stop")
    numbers = numbers_in(table, columns, rows, _TEXT)
    groups = by_instance(table, columns, rows)
    return [
        _Stops(table, columns, numbers, limits, id, own).instance() for id, own in groups.items()
    ]


class _Stops:
    """The rows of one instance, with the depot's first."""

    def __init__(
        self,
        table: Table,
        columns: dict[str, Column],
        numbers: Numbers,
        limits: Limits,
        id: str,
        rows: list[Row],
    ) -> None:
        self._table, self._columns, self._numbers, self._limits = table, columns, numbers, limits
        self._scales, names = Scales(table, columns), [*map(str, range(len(rows)))]
        for i in (columns[label].place for label in ("id", "name") if label in columns):
            names = [row.cells[i] or name for row, name in zip(rows, names, strict=True)]
        amounts = [columns[field].place for field in ("demand", "prize") if field in columns]
        customers = {k for i in amounts for k, row in enumerate(rows) if row.cells[i].strip("0.,")}
        order = depot_first(table, rows, names, limits, customers)
        self._rows = [rows[i] for i in order]
        self._cells = Cells(table, columns, numbers, self._rows)
        self._source = table.source(self._rows)
        self._options = Options(id=id, stop_ids=[names[i] for i in order], source=self._source)
        self._filled = {k for k, c in columns.items() if any(row.cells[c.place] for row in rows)}
        self._asked: set[str] = set()

    def instance(self) -> Routing:
        places = self._cells.places()
        of_fleet, of_choice = (
            sorted(self._filled & {*names}) for names in (("demand", *TIMES), ("prize", "penalty"))
        )
        if of_fleet and of_choice:
            raise self._error(
                f"has both {of_fleet[0]} and {of_choice[0]}, but a fleet skips no stop"
            )
        if of_fleet:
            instance: Routing = self._fleet(places)
        else:
            instance = self._choice(places) if of_choice else Tsp(places, **self._options)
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
            heading = self._columns["demand"].heading
            raise self._error(
                f"has demands, so it needs --capacity, or --ignore-column {heading!r}"
            )
        vehicles = self._limit("max_vehicles")
        if vehicles is not None and vehicles % 1:
            raise self._error(f"has a max_vehicles of {vehicles:g}; it must be a whole number")
        fleet = VehicleRouting(
            places,
            self._amounts("demand"),
            capacity,
            max_vehicles=None if vehicles is None else int(vehicles),
            max_length=self._limit("max_length"),
            **self._options,
        )
        if self._filled & {*TIMES}:
            self._add_times(fleet)
        return fleet

    def _add_times(self, fleet: VehicleRouting) -> None:
        """A speed turns minutes into lengths."""
        per_minute = self._per_minute(fleet.places)
        times = Times(self._table, self._columns, self._numbers, per_minute is not None)
        service, starts, ends, clock_hours = times.read(self._rows)
        fleet.service_times, fleet.window_starts, fleet.window_ends = (
            each * (per_minute or 1) for each in (service, starts, ends)
        )
        fleet.source = replace(
            self._source, length_per_minute=per_minute or 0.0, clock_hours=clock_hours
        )

    def _per_minute(self, places: Places) -> float | None:
        speed, is_on_earth = self._limit("speed"), isinstance(places, LatLng)
        if speed is None and is_on_earth:
            raise self._error("has times, so it needs --speed, in km/h")
        if speed is not None and not 0 < speed < math.inf:
            raise self._error(f"has a speed of {speed:g}; it must be a positive number")
        return speed and speed * (1000 if is_on_earth else 1) / 60

    def _amounts(self, name: str) -> Floats:
        """Only the depot's may be empty."""
        if name not in self._filled:
            return np.zeros(len(self._rows))
        depot, *others = self._cells.of(name)
        return self._cells.read(name, [depot or "0", *others])

    def _limit(self, name: str) -> float | None:
        """The flag, or else the column's one value."""
        self._asked.add(name)
        if (number := self._limits.use(name)) is not None:
            self._scales.require_plain(name)
            return number
        if name not in self._filled:
            return None
        for row, cell in zip(self._rows, self._cells.of(name), strict=True):
            if cell:
                earlier: float | None = number
                number = self._numbers.read(row, cell, name)
                if earlier not in (None, number):
                    raise self._table.error(
                        row,
                        f"{name} is {cell}, but was {earlier:g}; give one value, or {flag(name)}",
                    )
        return number and number * self._scales.factor(name)

    def _error(self, cause: str) -> FileError:
        return self._table.error(self._rows[0], f"{self._options['id']!r} {cause}")
