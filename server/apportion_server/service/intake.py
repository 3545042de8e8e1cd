"""Turns a call's bytes into a request, checking each limit before the step that it guards."""

from typing import NamedTuple

from google.protobuf.message import DecodeError

from apportion import wire
from apportion.instances import Malformed, Routing
from apportion.messages import MAX_INSTANCES, InvalidRequestError, Request
from apportion.places import Matrix
from apportion.v1 import solver_pb2 as pb
from apportion_models.catalogue import PROBLEMS
from apportion_server.purse import seconds_to_solve
from apportion_server.tasks import HELD_STOPS

MAX_TOTAL_STOPS = 2_000_000
_MOST_LIST_ENTRIES = 3 * MAX_TOTAL_STOPS  # A label, a place in a route, and one in a list of stops.
_MOST_SETTINGS = 100
_VARINT, _FIXED_WIDTHS, _DELIMITED = 0, {1: 8, 5: 4}, 2  # Protobuf's wire types.
_SECONDS_PER_INSTANCE, _SHORT_SECONDS = 5e-4, 0.25
# Measured peaks, rounded up.
_BYTES_PER_STOP, _BYTES_PER_HELD_STOP, _BYTES_PER_ENTRY, _BYTES_PER_LIST_ENTRY = 500, 3000, 32, 100
_BYTES_PER_WORKED_STOP, _MOST_SEARCH_BYTES = 8000, 100e6


class Load(NamedTuple):
    """Estimates of what a request takes."""

    seconds: float
    """On one core."""
    memory: float
    stops: int
    is_timed: bool
    """Whether it will use its time limit, however long it has waited."""

    @property
    def is_short(self) -> bool:
        return self.seconds <= _SHORT_SECONDS


def take_in(data: bytes, workers: int) -> tuple[Request, Load]:
    _count_fields(data)
    try:
        message = pb.SolveRequest.FromString(data)
    except DecodeError:
        raise InvalidRequestError("the message is not a SolveRequest") from None
    entries = _count_list_entries(message) if len(data) > _MOST_LIST_ENTRIES else len(data) // 8
    request = wire.decode_request(message)
    load = _estimate(request, workers)
    if load.stops > MAX_TOTAL_STOPS:
        raise InvalidRequestError(
            f"instances has {load.stops} stops in all; the most is {MAX_TOTAL_STOPS}"
        )
    return request, load._replace(memory=load.memory + len(data) + _BYTES_PER_LIST_ENTRY * entries)


def _count_fields(data: bytes) -> None:
    """An empty instance is two bytes here and dozens once parsed. Faults are left to the parser."""
    if len(data) <= 2 * MAX_INSTANCES:
        return
    place = 0
    for _ in range(MAX_INSTANCES + _MOST_SETTINGS):
        if place >= len(data):
            return
        tag, place = _varint(data, place)
        if tag & 7 in (_VARINT, _DELIMITED):
            value, place = _varint(data, place)
            place += value if tag & 7 == _DELIMITED else 0
        else:
            place += _FIXED_WIDTHS.get(tag & 7, 0)
    raise InvalidRequestError(f"instances has more than {MAX_INSTANCES} entries, which is the most")


def _varint(data: bytes, place: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[place : place + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, place + index + 1
    return value, len(data)


def _count_list_entries(message: pb.SolveRequest) -> int:
    """Those that become Python objects, unlike the numbers, which become arrays."""
    count = 0
    for instance in message.instances:
        problem = getattr(instance, instance.WhichOneof("problem") or "tsp")
        count += sum(
            len(getattr(problem, name, ())) for name in ("required_stops", "visited_stops")
        )
        count += max(len(instance.stop_ids), len(instance.source.rows))
        count += 10 * len(instance.initial_routes)
        if count <= _MOST_LIST_ENTRIES:
            count += sum(len(route.stops) for route in instance.initial_routes)
        if count > _MOST_LIST_ENTRIES:
            lists = "stop_ids, source.rows, initial_routes, required_stops and visited_stops"
            raise InvalidRequestError(
                f"{lists} are longer in all than {MAX_TOTAL_STOPS} stops can need"
            )
    return count


def _estimate(request: Request, workers: int) -> Load:
    batch = [each for each in request.instances if not isinstance(each, Malformed)]
    sizes = sorted(PROBLEMS[each.problem].size(each) for each in batch) or [0]
    matrices = [each.places for each in batch if isinstance(each, Routing)]
    entries = sum(places.values.size for places in matrices if isinstance(places, Matrix))
    seconds, stops = _SECONDS_PER_INSTANCE * len(request.instances), sum(sizes)
    memory = _BYTES_PER_STOP * stops + _BYTES_PER_ENTRY * entries
    if request.validate_only or not batch:
        return Load(seconds, memory, stops, False)
    seconds += seconds_to_solve(batch, request)
    allowed = (request.time_limit or seconds * 4) * workers
    # Each worker holds an instance's search, but several may share one instance's encoding.
    search = min(_BYTES_PER_WORKED_STOP * sizes[-1], _MOST_SEARCH_BYTES)
    memory += _BYTES_PER_HELD_STOP * min(stops, HELD_STOPS)
    memory += _BYTES_PER_WORKED_STOP * sum(sizes[-workers:]) + int(search) * workers
    return Load(min(seconds, allowed) * (1 + request.audit), memory, stops, 2 * seconds > allowed)
