"""What the caller says of a batch's instances, beside their files."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from apportion.dispatch import Dispatch
from apportion.facility_location import FacilityLocation
from apportion.instances import Instance, Orienteering, PrizeCollecting, Routing, VehicleRouting
from apportion.messages import InvalidRequestError
from apportion.places import Points, Rounding

NUMBERS = ("max_length", "min_prize", "capacity", "max_vehicles", "speed")
"""The limits that may also be a column."""
_OF_PROBLEM = {
    Orienteering: ("max_length",),
    PrizeCollecting: ("min_prize",),
    VehicleRouting: ("max_length", "capacity", "max_vehicles"),
}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


@dataclass
class Limits:
    """The flags of `apportion solve`. Each applies to every instance whose problem has it."""

    max_length: float | None = None
    min_prize: float | None = None
    capacity: float | None = None
    max_vehicles: int | None = None
    speed: float | None = None
    """In km/h for latitude and longitude, or else in the coordinates' units an hour."""
    depot: str | None = None
    """Its name; by default, a stop named Depot, or else the first."""
    open: bool | None = None
    rounding: Rounding | None = None
    """Of the distances between points in the plane."""
    site_count: int | None = None
    """The sites to open. It makes a list of places one of customers and sites."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """By field, the heading of the column that holds it, as in `{"demand": "Crates"}`."""
    ignore_columns: Collection[str] = ()
    """The headings of columns to leave out."""
    notes: list[str] = field(default_factory=list, init=False)
    """What the readers have to say, such as the columns that they did not use."""
    _used: set[str] = field(default_factory=set, init=False)
    _headings_seen: set[str] = field(default_factory=set, init=False)

    def use(self, name: str) -> float | None:
        self._used.add(name)
        number: float | None = getattr(self, name)
        return number

    def field_named(self, heading: str) -> str | None:
        named = (name for name, given in self.columns.items() if self._matches(given, heading))
        return next(named, None)

    def ignores(self, heading: str) -> bool:
        return any(self._matches(given, heading) for given in self.ignore_columns)

    def _matches(self, given: str, heading: str) -> bool:
        if matches := given.strip().casefold() == heading.casefold():
            self._headings_seen.add(given)
        return matches

    def apply(self, instance: Instance) -> None:
        """To an instance that has just been read, whatever its file's format."""
        for places in vars(instance).values():
            if isinstance(places, Points) and self.rounding is not None:
                self.use("rounding")
                places.rounding = self.rounding
        if isinstance(instance, FacilityLocation) and self.use("site_count") is not None:
            instance.site_count = self.site_count
        if not isinstance(instance, Routing | Dispatch):
            return
        if isinstance(instance, Dispatch):
            for name in (*_OF_PROBLEM[VehicleRouting], "open", "depot"):
                if getattr(self, name) is not None:
                    cause = f"{instance.id!r} is a dispatch, whose vehicles have their own"
                    raise InvalidRequestError(f"{flag(name)} would be ignored: {cause}")
            return
        for name in (
            n for kind, own in _OF_PROBLEM.items() if isinstance(instance, kind) for n in own
        ):
            if (number := self.use(name)) is not None:
                setattr(instance, name, int(number) if name == "max_vehicles" else float(number))
        if self.use("open"):
            instance.open = True
        if self.use("depot") is not None and instance.stop_ids[:1] != (self.depot,):
            cause = f"the file of {instance.id!r} makes another stop its depot"
            raise InvalidRequestError(f"--depot is {self.depot!r}, but {cause}")

    def require_used(self) -> None:
        for name in (*NUMBERS, "depot", "open", "rounding", "site_count"):
            if getattr(self, name) is not None and name not in self._used:
                lack = "points in the plane" if name == "rounding" else "a problem with that limit"
                raise InvalidRequestError(f"{flag(name)} would be ignored: no instance has {lack}")
        for name, given in (
            ("column", self.columns.values()),
            ("ignore_column", self.ignore_columns),
        ):
            if unseen := [heading for heading in given if heading not in self._headings_seen]:
                cause = f"no list of stops has a column {unseen[0]!r}, nor any other list"
                raise InvalidRequestError(f"{flag(name)} would be ignored: {cause}")
