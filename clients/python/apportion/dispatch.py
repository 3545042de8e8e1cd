"""A fleet's day, as callers build it. `protos/apportion/v1/solver.proto` documents each field."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from numpy.typing import ArrayLike

from apportion.instances import Instance, Source
from apportion.places import Matrix, Places, as_places


class Window(NamedTuple):
    """A plain pair serves as well."""

    start: float = 0.0
    end: float = math.inf


type Span = tuple[float, float]
ALWAYS = Window()


@dataclass(frozen=True, slots=True)
class Break:
    window: Span = ALWAYS
    duration: float = 0.0


@dataclass(frozen=True, slots=True)
class Vehicle:
    id: str
    _: KW_ONLY
    count: int = 1
    start: int | None = None
    end: int | None = None
    capacity: Sequence[float] = ()
    shift: Span = ALWAYS
    max_duration: float | None = None
    max_length: float | None = None
    max_stops: int | None = None
    speed: float | None = None
    skills: Sequence[str] = ()
    fixed_cost: float = 0.0
    cost_per_length: float = 1.0
    cost_per_time: float = 0.0
    reload_places: Sequence[int] = ()
    reload_time: float = 0.0
    breaks: Sequence[Break] = ()


@dataclass(frozen=True, slots=True)
class Stop:
    """One end of an order."""

    place: int
    service_time: float = 0.0
    windows: Sequence[Span] = ()


@dataclass(frozen=True, slots=True)
class Order:
    id: str
    _: KW_ONLY
    load: Sequence[float] = ()
    pickup: Stop | None = None
    delivery: Stop | None = None
    skills: Sequence[str] = ()
    vehicle_ids: Sequence[str] = ()
    release_time: float = 0.0
    priority: int = 0
    penalty: float | None = None

    @property
    def stops(self) -> tuple[Stop, ...]:
        """In the order in which they are visited."""
        return tuple(stop for stop in (self.pickup, self.delivery) if stop is not None)


class Dispatch(Instance):
    """Serve the orders with the vehicles, at the least cost."""

    problem = "dispatch"

    def __init__(
        self,
        places: Places | ArrayLike,
        vehicles: Iterable[Vehicle],
        orders: Iterable[Order],
        *,
        durations: Matrix | ArrayLike | None = None,
        id: str = "",
        weight: float = 1.0,
        source: Source | None = None,
    ) -> None:
        self.places, self.vehicles, self.orders = as_places(places), tuple(vehicles), tuple(orders)
        is_ready = durations is None or isinstance(durations, Matrix)
        self.durations: Matrix | None = durations if is_ready else Matrix(durations)  # type: ignore[assignment,arg-type]
        self.id, self.weight, self.source = id, float(weight), source
