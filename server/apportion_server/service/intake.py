"""Turns a call's bytes into a request, checking each limit before the step that it
guards."""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from google.protobuf.message import DecodeError

from apportion import wire
from apportion.instances import Malformed
from apportion.messages import MAX_INSTANCES, InvalidRequestError, Request
from apportion.v1 import solver_pb2 as pb
from apportion_models.registry import estimate
from apportion_server.engine.budget import seconds_to_solve
from apportion_server.engine.tasks import HELD_SIZE

MAX_TOTAL_STOPS = 2_000_000
_MOST_LIST_ENTRIES = 3 * MAX_TOTAL_STOPS  # A label, a place in a route, and one in a list of stops.
_ENTRIES_PER_PART = 5  # What an order, a vehicle or a break takes in memory, apart from its lists.
_LISTS = (
    "required_stops",
    "visited_stops",
    "required_sites",
    "machine_ids",
    "customer_ids",
    "site_ids",
)
_MOST_SETTINGS = 100
_VARINT, _FIXED_WIDTHS, _DELIMITED = 0, {1: 8, 5: 4}, 2  # Protobuf's wire types.


@dataclass(frozen=True)
class LoadParams:
    """What a request is estimated to take. The bytes are measured peaks, rounded up."""

    seconds_per_instance: float = 5e-4
    short_seconds: float = 0.25
    """A request of up to this much work is short."""
    bytes_per_stop: int = 500
    bytes_per_held_stop: int = 3000
    """While it is kept compiled."""
    bytes_per_matrix_entry: int = 32
    bytes_per_list_entry: int = 100
    bytes_per_worked_stop: int = 8000
    """While a worker compiles or searches it."""
    most_search_bytes: float = 100e6


PARAMS = LoadParams()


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
        return self.seconds <= PARAMS.short_seconds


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
    return request, load._replace(
        memory=load.memory + len(data) + PARAMS.bytes_per_list_entry * entries
    )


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
        count += sum(len(getattr(problem, name, ())) for name in _LISTS)
        count += _ENTRIES_PER_PART * len(jobs := instance.job_shop.jobs)
        if count <= _MOST_LIST_ENTRIES:
            count += sum(max(len(job.machines), len(job.durations)) for job in jobs)
        count += max(len(instance.stop_ids), len(instance.source.rows))
        count += 10 * len(instance.initial_routes)
        if count <= _MOST_LIST_ENTRIES:
            count += sum(len(route.stops) for route in instance.initial_routes)
        count += _count_parts(instance.dispatch, _MOST_LIST_ENTRIES - count)
        if count > _MOST_LIST_ENTRIES:
            lists = (
                "orders, vehicles, jobs, stop_ids and other labels, source.rows, initial_routes "
                "and lists of stops"
            )
            raise InvalidRequestError(
                f"{lists} are longer in all than {MAX_TOTAL_STOPS} stops can need"
            )
    return count


def _count_parts(dispatch: pb.Dispatch, most: int) -> int:
    """The same, of a dispatch. It stops counting beyond `most`."""
    count = _ENTRIES_PER_PART * (len(dispatch.plan) + len(dispatch.scenarios))
    orders, vehicles = [dispatch.orders], [dispatch.vehicles]
    for each in dispatch.scenarios if count <= most else ():
        orders.append(each.add_orders)
        vehicles.append(each.add_vehicles)
        count += len(each.remove_orders) + len(each.remove_vehicles)
    count += sum(len(route.order_ids) for route in dispatch.plan) if count <= most else 0
    count += _ENTRIES_PER_PART * (sum(map(len, orders)) + sum(map(len, vehicles)))
    for order in chain.from_iterable(orders) if count <= most else ():
        count += len(order.load) + len(order.skills) + len(order.vehicle_ids)
        count += len(order.pickup.windows) + len(order.delivery.windows)
    for vehicle in chain.from_iterable(vehicles) if count <= most else ():
        count += len(vehicle.capacity) + len(vehicle.skills) + len(vehicle.reload_places)
        count += _ENTRIES_PER_PART * len(vehicle.breaks)
    return count


def _estimate(request: Request, workers: int) -> Load:
    batch = [each for each in request.instances if not isinstance(each, Malformed)]
    _, estimates = estimate(batch, request.method)
    sizes = sorted(estimates.sizes.astype(int).tolist()) or [0]
    entries = sum(matrix.size for each in batch for matrix in wire.matrices_of(each))
    seconds, stops = PARAMS.seconds_per_instance * len(request.instances), sum(sizes)
    memory = PARAMS.bytes_per_stop * stops + PARAMS.bytes_per_matrix_entry * entries
    if request.validate_only or not batch:
        return Load(seconds, memory, stops, False)
    seconds += seconds_to_solve(estimates, request)
    allowed = (request.time_limit or seconds * 4) * workers
    # Each worker holds an instance's search, but several may share one instance's encoding.
    search = min(PARAMS.bytes_per_worked_stop * sizes[-1], PARAMS.most_search_bytes)
    memory += PARAMS.bytes_per_held_stop * min(stops, HELD_SIZE)
    memory += PARAMS.bytes_per_worked_stop * sum(sizes[-workers:]) + int(search) * workers
    return Load(min(seconds, allowed) * (1 + request.audit), memory, stops, 2 * seconds > allowed)
