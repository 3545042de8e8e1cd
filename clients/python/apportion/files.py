"""Reads instances and requests from files, whatever their formats."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from apportion import wire
from apportion.formats import columns, geojson, matrix
from apportion.formats.limits import Limits
from apportion.formats.operation_list import is_operations_header, read_operation_list
from apportion.formats.or_library import read_or_library
from apportion.formats.request import parse_request
from apportion.formats.site_list import is_site_list, read_site_list
from apportion.formats.solomon import read_solomon
from apportion.formats.stop_list import read_stop_list
from apportion.formats.table import Table, find_table
from apportion.formats.text import FileError, read_text
from apportion.formats.tsplib import read_tsplib
from apportion.instances import Instance, Malformed
from apportion.messages import Request

Found = tuple[list[Instance], dict[str, object]]
"""A file's instances, and the fields of `Request` that it sets."""


def read_instance(path: str | Path, limits: Limits | None = None) -> Any:
    """Read a file that holds one instance."""
    match read_instances([path], limits):
        case [Malformed() as instance]:
            raise FileError(Path(path), None, instance.message)
        case [instance]:
            return instance
    raise FileError(Path(path), None, "this is not one instance; use read_request")


def read_request(
    paths: Iterable[str | Path], limits: Limits | None = None, **settings: object
) -> Request:
    """Make one batch of the files. A `.json` file is a whole request, which `settings` override.

    `settings` are fields of `Request`.
    """
    instances: list[Instance] = []
    stated: dict[str, object] = {}
    for path, (found, fields) in _read_all(paths, limits):
        instances += found
        for field, value in fields.items():
            if field not in settings and stated.setdefault(field, value) != value:
                cause = f"{field} is {value!r}, but an earlier file has {stated[field]!r}"
                raise FileError(path, None, f"{cause}; one batch has one {field}")
    return Request(tuple(instances), **stated | settings)  # type: ignore[arg-type]


def read_instances(paths: Iterable[str | Path], limits: Limits | None = None) -> list[Instance]:
    """Those of `read_request`, whatever the files' settings."""
    return [instance for _, (found, _) in _read_all(paths, limits) for instance in found]


def _read_all(paths: Iterable[str | Path], limits: Limits | None) -> list[tuple[Path, Found]]:
    limits = limits or Limits()
    columns.require_fields(limits)
    found = [(path, _read(path, limits)) for path in map(Path, paths)]
    for _, (instances, _) in found:
        for instance in instances:
            limits.apply(instance)
    limits.require_used()
    return found


def _read(path: Path, limits: Limits) -> Found:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise FileError(path, None, "save this sheet as CSV, in UTF-8")
    text = read_text(path)
    if suffix in (".json", ".geojson"):
        return _read_json(path, text, limits)
    if suffix not in (".csv", ".tsv") and (benchmark := read_solomon(path, text)):
        return [benchmark], {}
    if suffix not in (".csv", ".tsv") and (benchmarks := read_or_library(path, text)):
        return benchmarks, {}
    if suffix not in (".csv", ".tsv", ".txt") or (suffix == ".txt" and "_SECTION" in text.upper()):
        return [read_tsplib(path, text)], {}
    if table := find_table(path, text, partial(columns.is_header, limits)):
        return _read_places(table, limits), {}
    if table := find_table(path, text, partial(is_operations_header, limits)):
        return [*read_operation_list(table, limits)], {}
    if table := matrix.find_matrix(path, text):
        return [matrix.read_matrix(table, limits)], {}
    wanted = (
        "latitude and longitude, or x and y, or the stops of a square matrix, or job and machine"
    )
    raise FileError(path, 1, f"there is no header; it must name {wanted}")


def _read_places(table: Table, limits: Limits) -> list[Instance]:
    return [*(read_site_list if is_site_list(table, limits) else read_stop_list)(table, limits)]


def _read_json(path: Path, text: str, limits: Limits) -> Found:
    if not text.lstrip().startswith("{"):
        raise FileError(path, 1, 'a request is a JSON object, as in {"instances": [...]}')
    with _json_errors(path):
        document = json.loads(text, object_pairs_hook=_without_repeats)
    if geojson.is_geojson(document):
        return _read_places(geojson.to_table(path, document, limits), limits), {}
    with _json_errors(path):
        message = parse_request(document)
    return [*map(wire.decode_instance, message.instances)], wire.decode_settings(message)


@contextmanager
def _json_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise FileError(path, error.lineno, f"not JSON: {error.msg}") from None
    except Exception as error:  # `ParseDict` lets Python's own errors through.
        raise FileError(path, None, " ".join(str(error).split())) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"an object has the key {key!r} more than once")
    return fields
