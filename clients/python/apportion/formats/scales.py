"""Brings the columns of a list of stops to common units, or refuses those that cannot be."""

from collections.abc import Mapping
from dataclasses import dataclass

from apportion.formats.columns import Column
from apportion.formats.limits import flag
from apportion.formats.table import Table
from apportion.formats.text import FileError
from apportion.formats.units import KM_PER_HOUR, METRE, Unit

_MEASURED_AS = {"capacity": "demand", "min_prize": "prize", "y": "x"}
_LENGTHS = ("penalty", "max_length")


@dataclass(frozen=True)
class Scales:
    """Loads are in the unit of the demands, prizes in their own, and lengths in that of `x`, or in
    metres on the Earth. A column that names no unit is in the unit that it is compared with."""

    table: Table
    columns: Mapping[str, Column]

    def factor(self, field: str) -> float:
        """From the field's column to the instance's unit."""
        if (unit := self._unit(field)) is None:
            return 1.0
        if field in ("latitude", "longitude"):
            if unit.quantity.startswith("rad"):
                raise self._error(field, "must be in degrees")
        elif field in _LENGTHS:
            return self._converted(field, unit, self._length_unit(field, unit is METRE))
        elif field == "speed":
            length = self._length_unit(field, unit is KM_PER_HOUR)
            is_plane = "x" in self.columns and self._unit("x")
            return self._converted(field, unit, KM_PER_HOUR) * (
                1e3 / length.size if is_plane else 1
            )
        elif field in _MEASURED_AS:
            return self._converted(field, unit, self._unit(_MEASURED_AS[field]) or unit)
        return 1.0

    def require_plain(self, field: str) -> None:
        """For a flag that overrides a column, since it could be in either of two units."""
        if field in self.columns and self.factor(field) != 1:
            advice = f"leave out {flag(field)}, or the column with --ignore-column"
            raise self._error(
                field, f"has its own unit, which {flag(field)} may not share; {advice}"
            )

    def _unit(self, field: str) -> Unit | None:
        return self.columns[field].unit if field in self.columns else None

    def _length_unit(self, field: str, is_usual: bool) -> Unit:
        if "latitude" in self.columns and "longitude" in self.columns:
            return METRE
        if (unit := self._unit("x")) is None and not is_usual:
            raise self._error(field, "names a unit, so x must too, as in 'x (km)'")
        return unit or METRE

    def _converted(self, field: str, unit: Unit, wanted: Unit) -> float:
        if unit.quantity == wanted.quantity:
            return unit.size / wanted.size
        if field in _MEASURED_AS:
            other = self.columns[_MEASURED_AS[field]].heading
            raise self._error(field, f"and {other!r} are in units that cannot be compared")
        kind = "a speed, such as km/h" if field == "speed" else "a length, such as m or km"
        raise self._error(field, f"must be {kind}, or name no unit")

    def _error(self, field: str, cause: str) -> FileError:
        return self.table.error(self.table.header, f"{self.columns[field].heading!r} {cause}")
