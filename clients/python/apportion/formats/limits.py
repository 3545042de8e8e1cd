"""What a list of stops does not say about its instance."""

from dataclasses import dataclass, field

from apportion.instances import Options
from apportion.messages import InvalidRequestError

NUMBERS = ("max_length", "min_prize", "capacity", "max_vehicles", "speed")
"""The limits that may also be a column."""


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@dataclass
class Limits:
    """For CSV and GeoJSON files. Each applies to every instance in them whose problem has it."""

    max_length: float | None = None
    min_prize: float | None = None
    capacity: float | None = None
    max_vehicles: int | None = None
    speed: float | None = None
    """In km/h for latitude and longitude, or else in the coordinates' units an hour."""
    depot: str | None = None
    """Its name; by default, the first stop."""
    open: bool | None = None
    notes: list[str] = field(default_factory=list, init=False)
    """What the readers have to say, such as the columns that they did not use."""
    _used: set[str] = field(default_factory=set, init=False)

    def use(self, name: str) -> float | None:
        self._used.add(name)
        number: float | None = getattr(self, name)
        return number

    def options(self, id: str, names: list[str]) -> tuple[Options, list[int]]:
        """An instance's keywords, and the order of its stops, with the depot first."""
        self._used |= {"depot", "open"}
        if self.depot is not None and (count := names.count(self.depot)) != 1:
            raise InvalidRequestError(
                f"--depot is {self.depot!r}, and {id!r} has {count} stops of that name"
            )
        depot = 0 if self.depot is None else names.index(self.depot)
        order = [depot, *range(depot), *range(depot + 1, len(names))]
        return Options(id=id, open=bool(self.open), stop_ids=[names[i] for i in order]), order

    def require_used(self) -> None:
        for name in (*NUMBERS, "depot", "open"):
            if getattr(self, name) is not None and name not in self._used:
                cause = "no instance from a CSV or GeoJSON file has a problem with that limit"
                raise InvalidRequestError(f"{flag(name)} would be ignored: {cause}")
