"""Converts responses to and from their protobuf messages, whose fields have the same names."""

from datetime import timedelta
from typing import Any

from apportion.messages import (
    Audit,
    Gain,
    JobSchedule,
    Probe,
    Reason,
    Response,
    Result,
    Route,
    Skipped,
    Status,
    StopReason,
    Unassigned,
    Visit,
    VisitKind,
)
from apportion.v1 import solver_pb2 as pb

_NESTED = ("results", "gain")


def encode_response(response: Response) -> pb.SolveResponse:
    gain = response.gain
    message = pb.SolveResponse(
        samples_used=response.samples_used,
        gain=vars(gain) | {"audit": gain.audit and _timed(gain.audit)},
        **{name: value for name, value in _timed(response).items() if name not in _NESTED},
    )
    for result in response.results:
        message.results.add(**_result_fields(result))
    return message


def _result_fields(result: Result) -> dict[str, Any]:
    return vars(result) | {
        "routes": map(_route_fields, result.routes),
        "skipped": map(vars, result.skipped),
        "probe": result.probe and vars(result.probe),
        "unassigned": map(Unassigned._asdict, result.unassigned),
        "schedule": map(JobSchedule._asdict, result.schedule),
        "scenarios": map(_result_fields, result.scenarios),
        "samples_used": result.samples_used,
    }


def _route_fields(route: Route) -> dict[str, Any]:
    return vars(route) | {"visits": map(Visit._asdict, route.visits)}


def _timed(part: Audit | Response) -> dict[str, Any]:
    return vars(part) | {"elapsed": timedelta(seconds=part.elapsed)}


def decode_response(message: pb.SolveResponse) -> Response:
    return Response(
        tuple(map(_decode_result, message.results)),
        _seconds(message),
        _decode_gain(message.gain),
        message.device,
        message.gpu_rollouts,
        StopReason(message.stop_reason) if message.stop_reason else None,
    )


def _decode_result(result: pb.Result) -> Result:
    probe = result.probe
    return Result(
        result.id,
        Status(result.status),
        result.message,
        result.objective,
        tuple(map(_decode_route, result.routes)),
        result.rollouts,
        result.search_samples,
        tuple(result.items),
        tuple(Skipped(Reason(s.reason), tuple(s.stops), tuple(s.stop_ids)) for s in result.skipped),
        tuple(result.reserve_stops),
        Probe(probe.samples, _optional(probe, "objective"), probe.median_to_minimum)
        if result.HasField("probe")
        else None,
        _optional(result, "bound"),
        tuple(Unassigned(u.order_id, Reason(u.reason), u.message) for u in result.unassigned),
        tuple(result.changed_order_ids),
        tuple(result.dropped_ids),
        tuple(map(_decode_result, result.scenarios)),
        _optional(result, "objective_change"),
        tuple(JobSchedule(tuple(job.starts)) for job in result.schedule),
        tuple(result.open_sites),
        tuple(result.assigned_sites),
        _optional(result, "expected_gap_percent"),
        _optional(result, "likely_max_gap_percent"),
    )


def _decode_route(route: pb.Route) -> Route:
    return Route(
        tuple(route.stops),
        route.length,
        route.load,
        tuple(route.arrival_times),
        tuple(route.stop_ids),
        route.vehicle_id,
        route.copy,
        route.duration,
        route.cost,
        tuple(map(_decode_visit, route.visits)),
    )


def _decode_visit(visit: pb.Visit) -> Visit:
    return Visit(
        VisitKind(visit.kind),
        visit.order_id,
        visit.place,
        _optional(visit, "arrival"),
        _optional(visit, "start"),
        _optional(visit, "departure"),
        tuple(visit.load),
        visit.lateness,
    )


def _decode_gain(gain: pb.Gain) -> Gain:
    if audit := _optional(gain, "audit"):
        interval = audit.low_percent, audit.high_percent
        audit = Audit(
            *interval, audit.more_solved, audit.samples_used, _seconds(audit), *_saving(audit)
        )
    measured, spread = _optional(gain, "measured_percent"), _optional(gain, "spread")
    return Gain(gain.expected_percent, measured, audit, spread, *_saving(gain))


def _saving(message: pb.Audit | pb.Gain) -> tuple[float | None, float | None]:
    return _optional(message, "equivalent_budget"), _optional(message, "core_seconds_saved")


def _optional(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def _seconds(message: pb.Audit | pb.SolveResponse) -> float:
    return message.elapsed.ToNanoseconds() / 1e9
