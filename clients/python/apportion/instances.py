"""Instances as callers build them. `protos/apportion/v1/solver.proto` documents each field.

Stop 0 is the depot, and per-stop arrays include it. Builders only fix the shape of an array. The
solver judges the values, so that a bad instance gets its own status and the rest of its batch is
solved.
"""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypedDict, Unpack

from numpy.typing import ArrayLike

from apportion.places import Places, as_places, vector


@dataclass(frozen=True)
class Source:
    """The file that an instance's stops came from, so that a message can speak in its terms."""

    file: str
    rows: Sequence[int]
    row_name: str = "line"
    length_per_minute: float = 0.0
    clock_hours: int = 0


class Options(TypedDict, total=False):
    """The keywords that every routing problem takes."""

    id: str
    weight: float
    """How much a relative gain here counts, beside one elsewhere in the batch."""
    open: bool
    """End at any stop."""
    end: int
    """End at this stop; the depot by default."""
    stop_ids: Iterable[str]
    initial_routes: Iterable[Iterable[int]]
    """The stops of a solution that the answer is never worse than."""
    source: Source | None


def _stops(stops: Iterable[int]) -> tuple[int, ...]:
    return tuple(map(operator.index, stops))


class Instance:
    """One problem with its numbers."""

    problem: ClassVar[str]
    """Its field in the proto, and the name of its bundle."""
    id: str = ""
    weight: float = 1.0


class Routing(Instance):
    required_stops: tuple[int, ...] = ()
    visited_stops: tuple[int, ...] = ()

    def __init__(
        self,
        places: Places | ArrayLike,
        *,
        id: str = "",
        weight: float = 1.0,
        open: bool = False,
        end: int = 0,
        stop_ids: Iterable[str] = (),
        initial_routes: Iterable[Iterable[int]] = (),
        source: Source | None = None,
    ) -> None:
        self.places = as_places(places)
        self.id, self.weight = id, float(weight)
        self.open, self.end = bool(open), operator.index(end)
        self.stop_ids = tuple(map(str, stop_ids))
        self.initial_routes = tuple(map(_stops, initial_routes))
        self.source = source


class Tsp(Routing):
    """Visit every stop once, by the shortest route."""

    problem = "tsp"


class Orienteering(Routing):
    """Collect the most prize on a route that is at most `max_length` long."""

    problem = "orienteering"

    def __init__(
        self,
        places: Places | ArrayLike,
        prizes: ArrayLike,
        max_length: float,
        *,
        required_stops: Iterable[int] = (),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(places, **options)
        self.prizes = vector("prizes", prizes)
        self.max_length = float(max_length)
        self.required_stops = _stops(required_stops)


class PrizeCollecting(Routing):
    """Collect `min_prize` at the least length plus penalties of the skipped stops."""

    problem = "prize_collecting"

    def __init__(
        self,
        places: Places | ArrayLike,
        prizes: ArrayLike,
        penalties: ArrayLike,
        min_prize: float,
        *,
        required_stops: Iterable[int] = (),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(places, **options)
        self.prizes = vector("prizes", prizes)
        self.penalties = vector("penalties", penalties)
        self.min_prize = float(min_prize)
        self.required_stops = _stops(required_stops)


class StochasticPrizeCollecting(PrizeCollecting):
    """Plan the rest of a route whose prizes are known only on arrival. `prizes` are their means."""

    problem = "stochastic_prize_collecting"

    def __init__(
        self,
        places: Places | ArrayLike,
        prizes: ArrayLike,
        penalties: ArrayLike,
        min_prize: float,
        *,
        prize_deviations: ArrayLike,
        visited_stops: Iterable[int] = (),
        collected_prize: float = 0.0,
        required_stops: Iterable[int] = (),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(
            places, prizes, penalties, min_prize, required_stops=required_stops, **options
        )
        self.prize_deviations = vector("prize_deviations", prize_deviations)
        self.visited_stops = _stops(visited_stops)
        self.collected_prize = float(collected_prize)


class VehicleRouting(Routing):
    """Serve every stop with vehicles of one capacity, at the least total length."""

    problem = "vehicle_routing"

    def __init__(
        self,
        places: Places | ArrayLike,
        demands: ArrayLike,
        capacity: float,
        *,
        max_vehicles: int | None = None,
        max_length: float | None = None,
        service_times: ArrayLike = (),
        window_starts: ArrayLike = (),
        window_ends: ArrayLike = (),
        **options: Unpack[Options],
    ) -> None:
        super().__init__(places, **options)
        self.demands = vector("demands", demands)
        self.capacity = float(capacity)
        self.max_vehicles = None if max_vehicles is None else operator.index(max_vehicles)
        self.max_length = None if max_length is None else float(max_length)
        self.service_times = vector("service_times", service_times)
        self.window_starts = vector("window_starts", window_starts)
        self.window_ends = vector("window_ends", window_ends)


class Knapsack(Instance):
    """Choose the items of most value within a capacity."""

    problem = "knapsack"

    def __init__(
        self,
        weights: ArrayLike,
        values: ArrayLike,
        capacity: float,
        *,
        id: str = "",
        weight: float = 1.0,
    ) -> None:
        self.weights = vector("weights", weights)
        self.values = vector("values", values)
        self.capacity = float(capacity)
        self.id, self.weight = id, float(weight)


class Malformed(Instance):
    """Holds the place in a batch of a message that describes no instance. `serialised` is that
    message, so that it can be passed on to a server unchanged."""

    problem = ""

    def __init__(self, id: str, message: str, serialised: bytes) -> None:
        self.id, self.message, self.serialised = id, message, serialised
