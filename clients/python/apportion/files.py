"""Reads instances and requests from files."""

import json
from collections.abc import Iterable
from pathlib import Path

from google.protobuf import json_format

from apportion import wire
from apportion.instances import Instance, Routing
from apportion.messages import Request
from apportion.text import FileError, read_text
from apportion.tsplib import read_tsplib
from apportion.v1 import solver_pb2 as pb


def read_instance(path: str | Path) -> Routing:
    """Read a TSPLIB, OPLib or VRPLIB file. Its name, less the suffix, is the instance's id."""
    return read_tsplib(Path(path))


def read_request(paths: Iterable[str | Path], **settings: object) -> Request:
    """Make one batch of the files. A `.json` file is a whole request, which `settings` override.

    `settings` are fields of `Request`.
    """
    instances: list[Instance] = []
    stated: dict[str, object] = {}
    for path in map(Path, paths):
        found, fields = _read(path)
        instances += found
        for field, value in fields.items():
            if field not in settings and stated.setdefault(field, value) != value:
                cause = f"{field} is {value!r}, but an earlier file has {stated[field]!r}"
                raise FileError(path, None, f"{cause}; one batch has one {field}")
    return Request(tuple(instances), **stated | settings)  # type: ignore[arg-type]


def read_instances(paths: Iterable[str | Path]) -> list[Instance]:
    """Those of `read_request`, whatever the files' settings."""
    return [instance for path in paths for instance in _read(Path(path))[0]]


def _read(path: Path) -> tuple[list[Instance], dict[str, object]]:
    if path.suffix.lower() != ".json":
        return [read_instance(path)], {}
    message = _read_json(path)
    return [*map(wire.decode_instance, message.instances)], wire.decode_settings(message)


def _read_json(path: Path) -> pb.SolveRequest:
    text = read_text(path)
    if not text.lstrip().startswith("{"):
        raise FileError(path, 1, 'a request is a JSON object, as in {"instances": [...]}')
    try:
        return json_format.Parse(text, pb.SolveRequest())
    except json_format.ParseError as error:
        if isinstance(syntax := error.__cause__, json.JSONDecodeError):
            raise FileError(path, syntax.lineno, f"not JSON: {syntax.msg}") from None
        raise FileError(path, None, " ".join(str(error).split())) from None
