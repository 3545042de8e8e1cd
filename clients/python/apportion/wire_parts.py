"""Converts the parts of a dispatch or a job shop to and from their protobuf messages, whose fields
have the same names."""

from functools import cache
from typing import Any

from apportion.dispatch import Break, Order, PlannedRoute, Scenario, Stop, Vehicle, Window
from apportion.job_shop import Job

_PARTS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Break, Job, Order, PlannedRoute, Scenario, Stop, Vehicle, Window)
}
_UNSET: dict[Any, dict[str, Any]] = {
    Stop: {"place": 0},
    Order: {"id": ""},
    Vehicle: {"id": ""},
    PlannedRoute: {"vehicle_id": ""},
}
"""What a message that lacks a field means, where its class has no default."""


@cache
def _fields(descriptor: Any) -> dict[Any, tuple[str, bool, Any]]:
    """Each one's name, whether it is a list, and its own message. A descriptor is slow to ask."""
    return {each: (each.name, each.is_repeated, each.message_type) for each in descriptor.fields}


def encode_part(part: Any, descriptor: Any) -> dict[str, Any]:
    """As the keywords of its message."""
    if descriptor.name == Window.__name__:
        window = Window(*part)
        return {"start": window.start, "end": window.end}
    fields = {}
    for name, is_list, inner in _fields(descriptor).values():
        if (value := getattr(part, name)) is None:
            continue
        if not is_list:
            fields[name] = encode_part(value, inner) if inner else value
        elif isinstance(value, str):
            raise ValueError(f"{name} is {value!r}; it must be a list")
        elif len(value):
            fields[name] = [encode_part(each, inner) for each in value] if inner else value
    return fields


def decode_part(message: Any) -> Any:
    descriptor = message.DESCRIPTOR
    kind, known = _PARTS[descriptor.name], _fields(descriptor)
    fields = dict(_UNSET.get(kind, ()))
    for field, value in message.ListFields():
        name, is_list, inner = known[field]
        if is_list:
            value = tuple(map(decode_part, value[:]) if inner else value[:])
        elif inner:
            value = decode_part(value)
        fields[name] = value
    return kind(**fields)
