"""Random days of a fleet, in metres and seconds. Each has its own mixture of constraints."""

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator

from apportion.dispatch import Break, Dispatch, Order, Stop, Vehicle, Window
from apportion.places import Points, Rounding
from apportion_training.maps import random_points
from apportion_training.sources import log_uniform

_HOUR = 3600
_SHIFT, _LUNCH = Window(7 * _HOUR, 18 * _HOUR), Break(Window(11.5 * _HOUR, 13.5 * _HOUR), _HOUR / 2)
_SPEED = 10  # Metres a second.
_SKILLS = ("fridge", "lift")
_MEAN_LOAD = 10


@dataclass(frozen=True)
class DayTraits:
    """How often a day has each."""

    windows: float = 0.75
    several_windows: float = 0.25
    breaks: float = 0.3
    skills: float = 0.25
    two_loads: float = 0.3
    depots: float = 0.35
    mixed_fleet: float = 0.4
    max_duration: float = 0.3
    collections: float = 0.2
    pairs: float = 0.12
    reloads: float = 0.12
    penalties: float = 0.1
    open_ends: float = 0.1


USUAL = DayTraits()
PLAIN = DayTraits(**{each.name: 0.0 for each in fields(DayTraits)})


def random_day(rng: Generator, n: int, traits: DayTraits = USUAL) -> Dispatch:
    """With about n stops, and vehicles to spare."""
    has = {each.name for each in fields(traits) if rng.random() < getattr(traits, each.name)}
    depots = int(rng.integers(2, 5)) if "depots" in has else 1
    points = random_points(rng, n + depots)
    points = (points - points.min()) / np.ptp(points) * log_uniform(rng, 8000, 40_000)
    stops_each, orders, place = log_uniform(rng, 6, 35), list[Order](), depots
    while place < n + depots - 1:
        orders.append(order := _order(rng, has, str(len(orders)), place, stops_each))
        place += len(order.stops)
    count = math.ceil(2 + 2.5 * n / stops_each / depots)
    vehicles = [
        _vehicle(rng, has, depot, size, count, stops_each)
        for depot in range(depots)
        for size in ((0.6, 1.3) if has & {"mixed_fleet", "skills"} else (1,))
    ]
    x, y = points.T.round()
    return Dispatch(Points(x, y, Rounding.NEAREST), vehicles, orders)


def _stop(
    rng: Generator, has: set[str], place: int, stops_each: float, hours: tuple[int, int]
) -> Stop:
    windows, width = [], int(rng.choice([1, 2, 2, 4]))
    if "windows" in has and rng.random() < 0.8:
        first = int(rng.integers(*hours))
        windows.append(Window(first * _HOUR, (first + width) * _HOUR))
        if "several_windows" in has and first + width < 14 and rng.random() < 0.5:
            second = int(rng.integers(first + width + 1, 16))
            windows.append(Window(second * _HOUR, (second + 2) * _HOUR))
    return Stop(place, 60 * round(rng.uniform(0.3, 1.7) * min(200 / stops_each, 15)), windows)


def _order(rng: Generator, has: set[str], id: str, place: int, stops_each: float) -> Order:
    is_pair = "pairs" in has and rng.random() < 0.5
    first = _stop(rng, has, place, stops_each, (8, 12 if is_pair else 16))
    pickup, delivery = (None, first)
    if is_pair:
        pickup, delivery = first, _stop(rng, has, place + 1, stops_each, (12, 16))
    elif "collections" in has and rng.random() < 0.3:
        pickup, delivery = first, None  # type: ignore[assignment]
    return Order(
        id,
        load=rng.integers(1, 2 * _MEAN_LOAD, 1 + ("two_loads" in has)).tolist(),
        pickup=pickup,
        delivery=delivery,
        skills=[skill for skill in _SKILLS if "skills" in has and rng.random() < 0.12],
        penalty=rng.uniform(2000, 20_000) if "penalties" in has and rng.random() < 0.5 else None,
    )


def _vehicle(
    rng: Generator, has: set[str], depot: int, size: float, count: int, stops_each: float
) -> Vehicle:
    room = max(size * stops_each * _MEAN_LOAD / (2 if "reloads" in has else 1), 2 * _MEAN_LOAD)
    return Vehicle(
        f"{'lorry' if size > 1 else 'van'}-{depot}",
        count=count,
        start=depot,
        end=None if "open_ends" in has else depot,
        capacity=[round(room)] * (1 + ("two_loads" in has)),
        shift=_SHIFT,
        max_duration=8 * _HOUR if "max_duration" in has else None,
        speed=_SPEED,
        skills=_SKILLS if size > 1 else _SKILLS[: depot % 2],
        fixed_cost=round(20_000 * size) * bool(has & {"mixed_fleet", "reloads"}),
        cost_per_length=1 + (size > 1) * ("mixed_fleet" in has),
        reload_places=[depot] * ("reloads" in has),
        breaks=[_LUNCH] * ("breaks" in has),
    )
