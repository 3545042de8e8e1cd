"""Converts requests to and from their protobuf messages."""

import math
from typing import Any

import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue, UInt32Value

from apportion.dispatch import Dispatch
from apportion.facility_location import FacilityLocation
from apportion.instances import (
    Instance,
    Knapsack,
    Malformed,
    Orienteering,
    PrizeCollecting,
    Routing,
    Source,
    StochasticPrizeCollecting,
    Tsp,
    VehicleRouting,
)
from apportion.job_shop import JobShop
from apportion.messages import Allocation, InvalidRequestError, Method, Request
from apportion.places import Floats, LatLng, Matrix, Places, Points, Rounding
from apportion.v1 import solver_pb2 as pb
from apportion.wire_parts import decode_part, encode_part

MAX_REQUEST_BYTES = 128 * 2**20
_LENGTH_DELIMITED = 2  # Protobuf's wire type for bytes and packed arrays.
_ROUTING = Tsp, Orienteering, PrizeCollecting, StochasticPrizeCollecting, VehicleRouting
_KINDS: dict[str, Any] = {
    kind.problem: kind for kind in (*_ROUTING, Dispatch, Knapsack, JobShop, FacilityLocation)
}
_MAY_BE_UNSET = {
    ("dispatch", "durations"),
    ("facility_location", "customers"),
    ("facility_location", "sites"),
    ("facility_location", "site_count"),
    ("vehicle_routing", "max_vehicles"),
    ("vehicle_routing", "max_length"),
}


def encode_request(request: Request) -> pb.SolveRequest:
    message = pb.SolveRequest(
        sample_budget=request.sample_budget,
        target_gap_percent=request.target_gap_percent,
        seed=request.seed,
        method=pb.Method.Name(request.method),
        allocation=pb.Allocation.Name(request.allocation),
        audit=request.audit,
        validate_only=request.validate_only,
    )
    if request.time_limit is not None:
        message.time_limit.FromNanoseconds(math.ceil(request.time_limit * 1e9))
    for index, instance in enumerate(request.instances):
        try:
            _encode_instance(instance, message.instances.add(id=instance.id))
        except (ValueError, TypeError) as error:  # Such as a stop that is beyond 32 bits.
            raise InvalidRequestError(f"instances[{index}] cannot be sent: {error}") from None
    return message


def _encode_instance(instance: Instance, message: pb.Instance) -> None:
    """An instance's attributes have the names of its message's fields."""
    if isinstance(instance, Malformed):
        message.ParseFromString(instance.serialised)
        return
    problem = getattr(message, instance.problem)
    problem.SetInParent()
    if instance.weight != 1:
        message.weight = instance.weight
    for field in problem.DESCRIPTOR.fields:
        value = getattr(instance, field.name)
        if value is not None and field.message_type == pb.Places.DESCRIPTOR:
            _encode_places(value, getattr(problem, field.name))
        elif isinstance(value, np.ndarray):
            put_array(problem, field.name, value)
        elif isinstance(value, Matrix):
            put_array(getattr(problem, field.name), "values", value.values)
        elif field.is_repeated and field.message_type:
            for part in value:
                getattr(problem, field.name).add(**encode_part(part, field.message_type))
        elif field.is_repeated:
            getattr(problem, field.name).extend(value)
        elif value is not None:
            setattr(problem, field.name, value)
    if isinstance(instance, Routing | Dispatch) and instance.source:
        message.source.MergeFrom(pb.Source(**vars(instance.source)))
    if isinstance(instance, Routing):
        message.stop_ids.extend(instance.stop_ids)
        message.initial_routes.extend(pb.Route(stops=stops) for stops in instance.initial_routes)


def _encode_places(places: Places, message: pb.Places) -> None:
    if isinstance(places, Points):
        message.points.rounding = places.rounding  # type: ignore[assignment]
        put_array(message.points, "x", places.x)
        put_array(message.points, "y", places.y)
    elif isinstance(places, LatLng):
        put_array(message.lat_lng, "latitude", places.latitude)
        put_array(message.lat_lng, "longitude", places.longitude)
    else:
        put_array(message.matrix, "values", places.values)


def put_array(message: Any, name: str, values: Floats) -> None:
    """Packed doubles are laid out as bytes are. Protobuf would take them one object at a time."""
    message.SetInParent()
    if values.size:
        packed = BytesValue(value=values.astype("<f8", copy=False).tobytes()).SerializeToString()
        number = message.DESCRIPTOR.fields_by_name[name].number
        # A wrapper's own tag is its first byte. A tag is a varint, as the rest of this one is.
        tag = UInt32Value(value=number << 3 | _LENGTH_DELIMITED).SerializeToString()[1:]
        message.MergeFromString(packed if number == 1 else tag + packed[1:])


def least_bytes(request: Request) -> int:
    """Of its message: the matrices, which are known without encoding anything."""
    return sum(each.nbytes for instance in request.instances for each in matrices_of(instance))


def matrices_of(instance: Instance) -> list[Floats]:
    square = [value.values for value in vars(instance).values() if isinstance(value, Matrix)]
    return [*square, instance.costs] if isinstance(instance, FacilityLocation) else square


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
    try:
        return _decode_problem(message)
    except ValueError as error:
        return Malformed(message.id, str(error), message.SerializeToString())


def _decode_problem(message: pb.Instance) -> Instance:
    name = message.WhichOneof("problem")
    if name is None:
        raise ValueError(f"the instance has no problem; set one of {', '.join(_KINDS)}")
    problem, arguments = getattr(message, name), dict[str, Any](id=message.id)
    if message.HasField("weight"):
        arguments["weight"] = message.weight
    for field in problem.DESCRIPTOR.fields:
        if not field.has_presence or problem.HasField(field.name):
            arguments[field.name] = _decode_field(field, getattr(problem, field.name))
        elif (name, field.name) not in _MAY_BE_UNSET:
            raise ValueError(f"{field.name} is missing")
    if issubclass(_KINDS[name], Routing):
        arguments["stop_ids"] = message.stop_ids[:]
        arguments["initial_routes"] = [route.stops for route in message.initial_routes]
    elif message.stop_ids or message.initial_routes:
        raise ValueError(
            f"a {name} has no numbered stops, so it takes no stop_ids or initial_routes"
        )
    if message.HasField("source") and "places" in arguments:
        given = message.source
        arguments["source"] = Source(
            given.file, given.rows[:], given.row_name, given.length_per_minute, given.clock_hours
        )
    instance: Instance = _KINDS[name](**arguments)
    return instance


def _decode_field(field: Any, value: Any) -> Any:
    if isinstance(value, pb.Places):
        return _decode_places(field.name, value)
    if isinstance(value, pb.Matrix):
        return _decode_matrix(field.name, value)
    return [*map(decode_part, value)] if field.message_type else value


def _decode_places(name: str, message: pb.Places) -> Places:
    kind = message.WhichOneof("kind")
    if kind == "points":
        rounding = _member(Rounding, f"{name}.points.rounding", message.points.rounding)
        return Points(message.points.x, message.points.y, rounding)
    if kind == "lat_lng":
        return LatLng(message.lat_lng.latitude, message.lat_lng.longitude)
    if kind is None:
        raise ValueError(f"{name} is missing; set its points, lat_lng or matrix")
    return _decode_matrix(f"{name}.matrix", message.matrix)


def _decode_matrix(name: str, message: pb.Matrix) -> Matrix:
    count = len(message.values)
    if (n := math.isqrt(count)) ** 2 != count:
        raise ValueError(f"{name}.values has {count} entries; n stops need n * n")
    return Matrix(np.array(message.values).reshape(n, n))
