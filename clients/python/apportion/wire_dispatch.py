"""Converts the parts of a dispatch to and from their protobuf messages, whose fields have the same
names."""

from typing import Any

from apportion.dispatch import Break, Order, PlannedRoute, Scenario, Stop, Vehicle, Window

_PARTS: dict[str, Any] = {
    kind.__name__: kind for kind in (Break, Order, PlannedRoute, Scenario, Stop, Vehicle, Window)
}
_UNSET: dict[Any, dict[str, Any]] = {
    Stop: {"place": 0},
    Order: {"id": ""},
    Vehicle: {"id": ""},
    PlannedRoute: {"vehicle_id": ""},
}
"""What a message that lacks a field means, where its class has no default."""


def encode_part(part: Any, descriptor: Any) -> dict[str, Any]:
    """As the keywords of its message."""
    if descriptor.name == Window.__name__:
        return Window(*part)._asdict()
    fields = {}
    for field in descriptor.fields:
        value, inner = getattr(part, field.name), field.message_type
        if inner and field.is_repeated:
            value = [encode_part(each, inner) for each in value]
        elif inner and value is not None:
            value = encode_part(value, inner)
        elif field.is_repeated and isinstance(value, str):
            raise ValueError(f"{field.name} is {value!r}; it must be a list")
        fields[field.name] = value
    return fields


def decode_part(message: Any) -> Any:
    kind = _PARTS[message.DESCRIPTOR.name]
    fields = dict(_UNSET.get(kind, {}))
    for field, value in message.ListFields():
        if field.is_repeated:
            value = tuple(map(decode_part, value) if field.message_type else value)
        elif field.message_type:
            value = decode_part(value)
        fields[field.name] = value
    return kind(**fields)
