"""Turns an itinerary into the steps that the verifier takes."""

from itertools import pairwise
from typing import Any

from apportion.messages import VisitKind
from apportion_models.jit import Array
from apportion_models.routing.fleet import itinerary
from apportion_models.routing.fleet.dispatch.tables import Tables
from apportion_models.routing.fleet.dispatch.verify import Step


def split(steps: Array) -> list[tuple[int, ...]]:
    """Into its routes."""
    columns: Any = itinerary.unpacked(steps)  # type: ignore[arg-type]
    entries, firsts = steps.tolist(), (columns[0] == itinerary.START).nonzero()[0].tolist()
    return [tuple(entries[first:last]) for first, last in pairwise([*firsts, len(entries)])]


def steps_of(tables: Tables, route: tuple[int, ...]) -> tuple[int, list[Step]]:
    """And its kind of vehicle."""
    steps, waiting, stops = list[Step](), list[int](), tables.stops
    for what, index, is_at_next in map(itinerary.unpacked, route[1:]):
        if what == itinerary.BREAK and is_at_next:
            waiting.append(index)
        elif what == itinerary.BREAK:
            steps.append(Step(VisitKind.BREAK, steps[-1].place, index))
        else:
            step = Step(VisitKind.RELOAD, index, 0)
            if what == itinerary.STOP:
                order, stop = stops[index]
                is_pickup = stops[index - 1][0] != order and tables.instance.orders[order].pickup
                step = Step(
                    VisitKind.PICKUP if is_pickup else VisitKind.DELIVERY, stop.place, index
                )
            steps += [*(Step(VisitKind.BREAK, step.place, rest) for rest in waiting), step]
            waiting.clear()
    return itinerary.unpacked(route[0])[1], steps
