"""Earlier plans and scenarios, on one core."""

import copy
import statistics
import time
from dataclasses import replace
from typing import Any

import click
import numpy as np

from apportion import Client, Dispatch, Matrix, Order, Points, Response, Scenario, plan_of
from apportion_server import Solver
from apportion_training.routing.days import PLAIN, random_day
from benchmarks.common import header, row, seed_option
from benchmarks.processes import running_server

_WINDOWS = replace(PLAIN, windows=1)
_SPEED_UP = 20
_LONG_RUNS, _LONG_SECONDS = 12, 3.0
_CHANGE_COST = 500  # Metres. A leg between neighbours is about twice that.


def _changed(day: Dispatch, **fields: Any) -> Dispatch:
    other = copy.copy(day)
    vars(other).update(fields)
    return other


def _day(seed: int, orders: int, spare: int) -> tuple[Dispatch, list[Order]]:
    """And more orders, from all over its map."""
    rng = np.random.default_rng([seed, orders])
    whole = random_day(rng, orders + spare + 1, _WINDOWS)
    mixed = [whole.orders[index] for index in rng.permutation(orders + spare)]
    return _changed(whole, orders=tuple(mixed[:orders])), mixed[orders:]


def _with(day: Dispatch, order: Order) -> Dispatch:
    return _changed(day, orders=(*day.orders, order))


def _asking(day: Dispatch, orders: list[Order]) -> Dispatch:
    scenarios = tuple(Scenario(add_orders=[each]) for each in orders)
    return _changed(day, scenarios=scenarios, omit_scenario_routes=True)


def _true_changes(solver: Solver, day: Dispatch, orders: list[Order], seed: int) -> list[float]:
    """From long runs on each instance apart. Each is also started from the others' best plans,
    until the base gains no more, so that a difference is not one run's luck."""

    def best(instance: Dispatch, start: Any, seconds: float) -> Any:
        plan = plan_of(start.routes) if start else ()
        return solver.solve([_changed(instance, plan=plan)], time_limit=seconds, seed=seed).results[
            0
        ]

    base, before = best(day, None, 5 * _LONG_SECONDS), np.inf
    found = [best(_with(day, each), base, _LONG_SECONDS) for each in orders]
    while base.objective < before:
        before = base.objective
        for start in found:
            base = min(base, best(day, start, 0.1), key=lambda result: result.objective)
        found = [
            min(own, best(_with(day, each), base, 0.3), key=lambda result: result.objective)
            for each, own in zip(orders, found, strict=True)
        ]
    return [each.objective - base.objective for each in found]


@click.command()
@seed_option
def scenarios(seed: int) -> None:
    """Scenarios of one more order, against solving each apart on the default budget."""
    header("Orders", "Scenarios", "Apart", "Together", "Mean cost against apart", "Median error")
    with Solver(workers=1, device="cpu") as solver:
        for size, count in ((150, 500), (400, 300)):
            day, new = _day(seed, size, count)
            solver.solve([_asking(day, new[:2])])
            apart = solver.solve([_with(day, each) for each in new], seed=seed)
            asked, seconds = _asking(day, new), apart.elapsed / _SPEED_UP
            true = np.array(_true_changes(solver, day, new[:_LONG_RUNS], seed))
            for limit in (seconds, None):
                together = solver.solve([asked], time_limit=limit, seed=seed)
                own = together.results[0].scenarios
                costs = [np.mean([each.objective for each in rs]) for rs in (own, apart.results)]
                errors = np.array([each.objective_change for each in own[:_LONG_RUNS]]) - true
                row(
                    size,
                    count,
                    f"{apart.elapsed:.1f} s",
                    f"{together.elapsed:.2f} s{'' if limit else ', the default'}",
                    f"{100 * (costs[0] / costs[1] - 1):+.2f}%",
                    f"{100 * np.median(np.abs(errors) / np.maximum(true, 1)):.0f}%",
                )


def _timed(client: Client, day: Dispatch, limit: float | None) -> tuple[float, Response]:
    started = time.perf_counter()
    response = client.solve([day], time_limit=limit)
    return 1000 * (time.perf_counter() - started), response


@click.command()
@seed_option
def replan(seed: int) -> None:
    """Small changes to a plan of 400 orders, over gRPC with its matrix."""
    header("Request", "Time limit", "Median", "Slowest", "Most orders moved", "Mean cost added")
    day, new = _day(seed, 400, 20)
    assert isinstance(day.places, Points)
    x, y = day.places.x, day.places.y
    day.places = Matrix(np.hypot(x - x[:, None], y - y[:, None]).round())
    hours = [(1800 * half, 1800 * half + 3600) for half in range(14, 34)]
    with running_server("--workers=1", "--device=cpu") as server, Client(server.address) as client:
        (first,) = client.solve([day], time_limit=5).results
        day = _changed(day, plan=tuple(plan_of(first.routes)), change_cost=float(_CHANGE_COST))
        slots = [
            _asking(day, [replace(o, delivery=replace(o.stops[0], windows=[w])) for w in hours])
            for o in new
        ]
        for name, batch, limits in (
            ("One new order", [_with(day, each) for each in new], (0.012, None)),
            ("20 slots", slots, (0.04, None)),
        ):
            for limit in limits:
                times, responses = zip(
                    *(_timed(client, each, limit) for each in batch), strict=True
                )
                results = [own for r in responses for own in r.results[0].scenarios or r.results]
                added = [r.objective - first.objective for r in results if not r.unassigned]
                row(
                    name,
                    f"{1000 * limit:.0f} ms" if limit else "None",
                    f"{statistics.median(times):.1f} ms",
                    f"{max(times):.1f} ms",
                    max(len(each.changed_order_ids) for each in results),
                    f"{statistics.mean(added):.0f} m",
                )
