"""Reads a `SolveRequest` in protobuf's JSON form."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor

from apportion import wire
from apportion.places import Floats
from apportion.v1 import solver_pb2 as pb

Place = tuple[str | int, ...]
"""The field names and list indices that lead to a part of a message."""


def parse_request(document: dict[str, Any]) -> pb.SolveRequest:
    """Protobuf takes microseconds over each number, so well-formed arrays go around it. It is left
    to judge everything else, and raises `json_format.ParseError`."""
    arrays = [*_take_arrays(document, pb.SolveRequest.DESCRIPTOR, ())]
    message = json_format.ParseDict(document, pb.SolveRequest())
    for (*steps, name), values in arrays:
        part: Any = message
        for step in steps:
            part = part[step] if isinstance(step, int) else getattr(part, step)
        wire.put_array(part, str(name), values)
    return message


def _take_arrays(fields: Any, descriptor: Any, place: Place) -> Iterator[tuple[Place, Floats]]:
    """Each is left empty in `fields`."""
    for key, value in fields.items() if isinstance(fields, dict) else ():
        field = descriptor.fields_by_name.get(key) or descriptor.fields_by_camelcase_name.get(key)
        if field is None or field.is_repeated != isinstance(value, list):
            continue
        if field.message_type and field.is_repeated:
            for index, each in enumerate(value):
                yield from _take_arrays(each, field.message_type, (*place, field.name, index))
        elif field.message_type:
            yield from _take_arrays(value, field.message_type, (*place, field.name))
        elif field.is_repeated and field.type == FieldDescriptor.TYPE_DOUBLE:
            names = fields.keys() & {field.name, field.json_name}
            if len(names) == 1 and (values := _array(value)) is not None:
                value.clear()
                yield (*place, field.name), values


def _array(entries: list[Any]) -> Floats | None:
    """None unless each is a finite number, or "Infinity" in quotes."""
    kinds = {*map(type, entries)}
    words = [entry for entry in entries if type(entry) is str] if str in kinds else []
    if kinds <= {int, float, str} and {*words} <= {"Infinity"}:
        with suppress(OverflowError):
            values = np.fromiter(map(float, entries), float, len(entries))
            return values if np.isfinite(values).sum() + len(words) == len(entries) else None
    return None
