"""A fleet's day, as callers build it. `protos/apportion/v1/solver.proto` documents each field."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from numpy.typing import ArrayLike

from apportion.instances import Instance, Source
from apportion.messages import Route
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
    _: KW_ONLY
    late_cost: float | None = None
    max_late: float | None = None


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
        if self.pickup is None:
            return () if self.delivery is None else (self.delivery,)
        return (self.pickup,) if self.delivery is None else (self.pickup, self.delivery)


@dataclass(frozen=True, slots=True)
class PlannedRoute:
    vehicle_id: str
    order_ids: Sequence[str] = ()
    _: KW_ONLY
    copy: int = 0
    locked: int = 0


@dataclass(frozen=True, slots=True)
class Scenario:
    id: str = ""
    _: KW_ONLY
    add_orders: Sequence[Order] = ()
    remove_orders: Sequence[str] = ()
    add_vehicles: Sequence[Vehicle] = ()
    remove_vehicles: Sequence[str] = ()


def plan_of(routes: Iterable[Route]) -> list[PlannedRoute]:
    """A result's routes, as the plan of a later request."""
    return [
        PlannedRoute(
            route.vehicle_id, [v.order_id for v in route.visits if v.order_id], copy=route.copy
        )
        for route in routes
    ]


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
        plan: Iterable[PlannedRoute] = (),
        change_cost: float = 0.0,
        scenarios: Iterable[Scenario] = (),
        omit_scenario_routes: bool = False,
        id: str = "",
        weight: float = 1.0,
        source: Source | None = None,
    ) -> None:
        self.places, self.vehicles, self.orders = as_places(places), tuple(vehicles), tuple(orders)
        is_ready = durations is None or isinstance(durations, Matrix)
        self.durations: Matrix | None = durations if is_ready else Matrix(durations)  # type: ignore[assignment,arg-type]
        self.plan, self.change_cost = tuple(plan), float(change_cost)
        self.scenarios, self.omit_scenario_routes = tuple(scenarios), bool(omit_scenario_routes)
        self.id, self.weight, self.source = id, float(weight), source
