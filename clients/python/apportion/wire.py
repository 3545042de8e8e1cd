"""Converts requests and responses to and from their protobuf messages."""

import math
from typing import Any

import numpy as np

from apportion.instances import (
    Instance,
    LatLng,
    Malformed,
    Matrix,
    Orienteering,
    Places,
    Points,
    Rounding,
    Tsp,
)
from apportion.messages import (
    Allocation,
    Gain,
    InvalidRequestError,
    Method,
    Request,
    Response,
    Result,
    Route,
    Status,
)
from apportion.v1 import solver_pb2 as pb

MAX_MESSAGE_BYTES = 512 * 2**20
MESSAGE_LIMITS = (
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
)


def encode_request(request: Request) -> pb.SolveRequest:
    message = pb.SolveRequest(
        sample_budget=request.sample_budget,
        seed=request.seed,
        method=pb.Method.Name(request.method),
        allocation=pb.Allocation.Name(request.allocation),
        audit=request.audit,
    )
    if request.time_limit is not None:
        message.time_limit.FromNanoseconds(math.ceil(request.time_limit * 1e9))
    for instance in request.instances:
        _encode_instance(instance, message.instances.add(id=instance.id))
    return message


def _encode_instance(instance: Instance, message: pb.Instance) -> None:
    if isinstance(instance, Tsp):
        _encode_places(instance.places, message.tsp.places)
    elif isinstance(instance, Orienteering):
        _encode_places(instance.places, message.orienteering.places)
        message.orienteering.prizes.extend(instance.prizes)
        message.orienteering.max_length = instance.max_length
    else:
        message.ParseFromString(instance.source)


def _encode_places(places: Places, message: pb.Places) -> None:
    if isinstance(places, Points):
        message.points.rounding = places.rounding  # type: ignore[assignment]
        message.points.x.extend(places.x)
        message.points.y.extend(places.y)
    elif isinstance(places, LatLng):
        message.lat_lng.SetInParent()
        message.lat_lng.latitude.extend(places.latitude)
        message.lat_lng.longitude.extend(places.longitude)
    else:
        message.matrix.SetInParent()
        message.matrix.values.extend(places.values.ravel())


def decode_request(message: pb.SolveRequest) -> Request:
    return Request(tuple(map(decode_instance, message.instances)), **decode_settings(message))


def decode_settings(message: pb.SolveRequest) -> dict[str, Any]:
    """The fields of `Request` that the message sets, apart from its instances."""
    settings = {field.name: value for field, value in message.ListFields()}
    settings.pop("instances", None)
    if "time_limit" in settings:
        settings["time_limit"] = message.time_limit.seconds + message.time_limit.nanos / 1e9
    for field, choices in (("method", Method), ("allocation", Allocation)):
        if field in settings:
            settings[field] = _member(choices, field, settings[field])
    return settings


def _member(choices: Any, field: str, number: int) -> Any:
    if number not in list(choices):
        raise InvalidRequestError(f"{field} is {number}, which is not a known {choices.__name__}")
    return choices(number)


def decode_instance(message: pb.Instance) -> Instance:
    problem = message.WhichOneof("problem")
    try:
        if problem == "tsp":
            if message.tsp.open:
                raise ValueError("open is true; open routes are not supported")
            return Tsp(_decode_places(message.tsp.places), id=message.id)
        if problem == "orienteering":
            fields = message.orienteering
            if not fields.HasField("max_length"):
                raise ValueError("max_length is missing")
            places = _decode_places(fields.places)
            return Orienteering(places, fields.prizes, fields.max_length, id=message.id)
        cause = f"{problem} is not supported" if problem else "the instance has no problem"
        raise ValueError(f"{cause}; set tsp or orienteering")
    except ValueError as error:
        return Malformed(message.id, str(error), message.SerializeToString())


def _decode_places(message: pb.Places) -> Places:
    kind = message.WhichOneof("kind")
    if kind == "points":
        rounding = _member(Rounding, "places.points.rounding", message.points.rounding)
        return Points(message.points.x, message.points.y, rounding)
    if kind == "lat_lng":
        return LatLng(message.lat_lng.latitude, message.lat_lng.longitude)
    if kind is None:
        raise ValueError("places is missing; set its points, lat_lng or matrix")
    values = np.asarray(message.matrix.values, dtype=np.float64)
    n = math.isqrt(len(values))
    if n * n != len(values):
        raise ValueError(f"places.matrix.values has {len(values)} entries; n stops need n * n")
    return Matrix(values.reshape(n, n))


def encode_response(response: Response) -> pb.SolveResponse:
    message = pb.SolveResponse(samples_used=response.samples_used)
    message.gain.CopyFrom(pb.Gain(**vars(response.gain)))
    message.elapsed.FromMicroseconds(round(response.elapsed * 1e6))
    for result in response.results:
        routes = [vars(route) for route in result.routes]
        message.results.add(**vars(result) | {"routes": routes}, samples_used=result.samples_used)
    return message


def decode_response(message: pb.SolveResponse) -> Response:
    results = tuple(
        Result(
            result.id,
            Status(result.status),
            result.message,
            result.objective,
            tuple(Route(tuple(route.stops), route.length) for route in result.routes),
            result.rollouts,
            result.search_samples,
        )
        for result in message.results
    )
    measured = message.gain.measured_percent if message.gain.HasField("measured_percent") else None
    gain = Gain(message.gain.expected_percent, measured)
    return Response(results, message.elapsed.ToNanoseconds() / 1e9, gain)
