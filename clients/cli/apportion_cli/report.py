"""Prints a response, for people or for programs."""

from collections import defaultdict

import click
from google.protobuf import json_format

from apportion import (
    Dispatch,
    FacilityLocation,
    Instance,
    JobShop,
    Knapsack,
    LatLng,
    Orienteering,
    Points,
    PrizeCollecting,
    Reason,
    Request,
    Response,
    Result,
    Rounding,
    StopReason,
)
from apportion.formats.answers import vehicle_of, visit_name
from apportion.instances import Malformed, Routing
from apportion.wire_response import encode_response
from apportion_cli.terminal import print_rows, printable

_MOST_ROWS, _MOST_ITINERARY = 100, 4000  # The second is in letters.
_CUT_SHORT = {
    StopReason.DEADLINE: "the call reached its deadline",
    StopReason.SHUTDOWN: "the server is shutting down",
    StopReason.CANCELLED: "the work was interrupted",
}
_ROUNDINGS = {
    Rounding.NONE: "not rounded",
    Rounding.NEAREST: "rounded to the nearest whole number",
    Rounding.CEILING: "rounded up",
    Rounding.ATT: "measured by TSPLIB's ATT rule",
    Rounding.GEO: "measured by TSPLIB's GEO rule",
    Rounding.TENTHS: "cut to tenths",
    Rounding.THOUSANDTHS: "rounded to thousandths",
}
_MOST_NAMED, _MOST_LEFT_OUT = 3, 20


def rounding_notes(request: Request) -> list[str]:
    """Which rule measured the distances of benchmark files, and of any points that are rounded."""
    names = defaultdict[Rounding, list[str]](list)
    for index, instance in enumerate(request.instances):
        if isinstance(instance, Routing | Dispatch) and isinstance(
            places := instance.places, Points
        ):
            is_benchmark = instance.source and instance.source.row_name == "node"
            if is_benchmark or places.rounding:
                names[places.rounding].append(printable(instance.id) or f"#{index}")
    return [
        f"Distances are {_ROUNDINGS[rule]} (--rounding {rule.name.lower()}) in "
        f"{', '.join(ids[:_MOST_NAMED])}"
        f"{f' and {len(ids) - _MOST_NAMED:,} more' * (len(ids) > _MOST_NAMED)}."
        for rule, ids in names.items()
    ]


def print_json(response: Response) -> None:
    click.echo(
        json_format.MessageToJson(
            encode_response(response),
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=True,
            indent=None,
        )
    )


def print_table(request: Request, response: Response) -> None:
    answers = [*enumerate(zip(request.instances, response.results, strict=True))]
    rows = [[label(index, answer[1]), *_cells(*answer)] for index, answer in answers[:_MOST_ROWS]]
    notes = [
        f"{label(i, result)}: {printable(line)}"
        for i, (_, result) in answers
        for line in (*result.message.split("\n"), *_left_out(result), *_changes(result))
        if line
    ]
    if len(answers) > _MOST_ROWS:
        notes.insert(
            0, f"These are the first {_MOST_ROWS} of {len(answers):,}; --out and --json give all."
        )
    if len(answers) == 1:
        notes += _itinerary(request.instances[0], response.results[0])
    gain = f"{response.gain.expected_percent:+.3f}% expected"
    if audit := response.gain.audit:
        interval = f"{audit.low_percent:+.3f} to {audit.high_percent:+.3f}"
        gain += f", {response.gain.measured_percent:+.3f}% measured (95% interval {interval})"
        if audit.more_solved:
            gain += f", and {audit.more_solved:+,} instances solved"
    numbers = ("stops or items", "used", "routes", "objective", "gap", "likely max", "samples")
    print_rows(("instance", "problem", "status"), numbers, rows)
    _print_scenarios(response)
    on_gpu = f", {response.gpu_rollouts:,} of them on the GPU," if response.device == "cuda" else ""
    notes.append(f"{response.samples_used:,} samples{on_gpu} in {response.elapsed:.3f} s.")
    if response.stop_reason in _CUT_SHORT:
        notes.append(f"These are the best so far: {_CUT_SHORT[response.stop_reason]}.")
    if response.gain.equivalent_budget or (request.audit and not request.validate_only):
        notes.append(f"Gain over an even split: {gain}.")
    if budget := response.gain.equivalent_budget:
        measured = audit and audit.equivalent_budget
        by_audit = f", or {measured:.1f} by the audit" if measured else ""
        notes.append(f"An even split would need about {budget:.1f} times this budget{by_audit}.")
    if request.target_gap_percent and response.stop_reason in (
        StopReason.SAMPLE_BUDGET,
        StopReason.TIME_LIMIT,
    ):
        notes.append("Not all reached the target gap. Give a larger --budget or --time-limit.")
    click.echo("\n".join(notes))


def _print_scenarios(response: Response) -> None:
    rows = [
        [
            label(index, result),
            label(number, own),
            _status(own),
            own.message.split("\n")[0],
            "" if own.objective_change is None else f"{own.objective_change:+,.10g}",
        ]
        for index, result in enumerate(response.results)
        for number, own in enumerate(result.scenarios)
    ]
    if rows:
        print_rows(("instance", "scenario", "status", "note"), ["change"], rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        click.echo(f"These are the first {_MOST_ROWS} of {len(rows):,}; --json gives all.")


def _status(result: Result) -> str:
    return result.status.name.lower().replace("_", " ")


def _changes(result: Result) -> list[str]:
    """From an earlier plan, and from the windows."""
    late = [v.order_id for route in result.routes for v in route.visits if v.lateness]
    lists = {
        "late": late,
        "moved to another vehicle": result.changed_order_ids,
        "in the plan, but no longer there": result.dropped_ids,
    }
    return [
        f"{name}: {', '.join(map(repr, ids[:_MOST_LEFT_OUT]))}"
        + f" and {len(ids) - _MOST_LEFT_OUT:,} more" * (len(ids) > _MOST_LEFT_OUT)
        for name, ids in lists.items()
        if ids
    ]


def _cells(instance: Instance, result: Result) -> list[str]:
    status = _status(result)
    if isinstance(instance, Malformed):
        return ["", status]
    if isinstance(instance, Dispatch):
        size = len(instance.orders)
        used = size - len(result.unassigned)
    elif isinstance(instance, JobShop):
        size = used = instance.operation_count
    elif isinstance(instance, FacilityLocation):
        size, used = instance.shape[1], len(result.open_sites)
    else:
        assert isinstance(instance, Knapsack | Routing)
        size = len(instance.weights if isinstance(instance, Knapsack) else instance.places)
        used = len({*result.items, *(stop for route in result.routes for stop in route.stops)})
    cells = [instance.problem.replace("_", " "), status, f"{size:,}"]
    if not result.status.has_answer:
        return [*cells, "", "", "", "", "", f"{result.samples_used:,}"]
    gaps = result.expected_gap_percent, result.likely_max_gap_percent
    cells += [f"{used:,}", f"{len(result.routes) or ''}"]
    return [*cells, objective(instance, result), *map(_percent, gaps), f"{result.samples_used:,}"]


def _percent(gap: float | None) -> str:
    """Only a proof gives a bare zero."""
    if not gap:
        return "" if gap is None else "0"
    return "<0.01%" if gap < 0.005 else f"{gap:.2f}%"


def _left_out(result: Result) -> list[str]:
    """The orders that had to be served."""
    missed = [each for each in result.unassigned if each.reason != Reason.NOT_WORTH_IT]
    lines = [f"{each.order_id!r} is left out: {each.message}" for each in missed[:_MOST_LEFT_OUT]]
    more = f"and {len(missed) - len(lines):,} more; --out and --json give all"
    return lines + [more] * (len(missed) > len(lines))


def _itinerary(instance: Instance, result: Result) -> list[str]:
    """By the stops' names, if they have any."""
    lines = [
        f"Route {i}: {' > '.join(route.stop_ids)}"
        for i, route in enumerate(result.routes, 1)
        if route.stop_ids
    ]
    lines += [
        f"{vehicle_of(route)}: {' > '.join(map(visit_name, route.visits))}"
        for route in result.routes
        if route.visits
    ]
    lines += [
        f"Skipped, {group.reason.name.lower().replace('_', ' ')}: {', '.join(group.stop_ids)}"
        for group in result.skipped
        if group.stop_ids
    ]
    if isinstance(instance, FacilityLocation) and result.open_sites:
        labels = instance.site_labels
        lines.append(
            f"Open: {', '.join(labels[i] if labels else str(i) for i in result.open_sites)}"
        )
    is_short = sum(map(len, lines)) <= _MOST_ITINERARY
    return (
        [*map(printable, lines)]
        if is_short
        else [
            "--out routes.csv lists the stops in order."
            if result.routes
            else "--out sites.csv lists the sites."
        ]
    )


def label(index: int, result: Result) -> str:
    return printable(result.id) or f"#{index}"


def objective(instance: Instance, result: Result) -> str:
    if isinstance(instance, Knapsack | Orienteering):
        return f"{result.objective:,.10g} {'value' if isinstance(instance, Knapsack) else 'prize'}"
    if isinstance(instance, JobShop):
        bound = "optimal" if result.bound == result.objective else f"bound {result.bound:,.10g}"
        return f"{result.objective:,.10g} makespan, {bound}"
    if isinstance(instance, Dispatch | FacilityLocation):
        return f"{result.objective:,.10g} cost"
    penalties = " with penalties" * isinstance(instance, PrizeCollecting)
    if isinstance(instance, Routing) and isinstance(instance.places, LatLng):
        return f"{result.objective / 1000:,.3f} km{penalties}"
    return f"{result.objective:,.10g} long{penalties}"
