"""Reads GeoJSON points as a table, whose columns are their properties."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from apportion.formats.columns import OF_SITES, field_of
from apportion.formats.depot import is_depot_word
from apportion.formats.limits import Limits
from apportion.formats.table import Row, Table
from apportion.formats.unread import looks_like_constraint

_COORDINATES = ("longitude", "latitude", "x", "y")
_MOST_UNREAD = 10  # Properties that get cells though no field reads them.


def is_geojson(document: Any) -> bool:
    return isinstance(document, dict) and "type" in document


def to_table(path: Path, document: dict[str, Any], limits: Limits) -> Table:
    table = Table(
        path, header := Row(0, ["longitude", "latitude"]), lambda: iter(()), unit="feature"
    )
    features = document.get("features")
    if document["type"] != "FeatureCollection" or not isinstance(features, list):
        raise table.error(header, "this must be a FeatureCollection of Point features")
    if (system := document.get("crs")) and not any(
        name in str(system) for name in ("CRS84", "4326")
    ):
        raise table.error(header, "its crs is not longitude and latitude; export it as WGS 84")
    records = [
        _record(table, Row(number, []), each, limits) for number, each in enumerate(features, 1)
    ]
    keys = defaultdict[str, list[str]](list, {key: [] for key in header.cells})
    for record in records:
        for key, value in record.items():
            keys[key].append(_cell(value))
    # A map's export may have thousands of different properties, so only some get cells.
    telling = [
        key
        for key, cells in keys.items()
        if not (field_of(key, limits) or limits.ignores(key))
        and (looks_like_constraint(key, cells) or any(map(is_depot_word, cells)))
    ]
    usable = [key for key in keys if field_of(key, limits) or field_of(key, limits, OF_SITES)]
    usable += [key for key in telling if key not in usable][:_MOST_UNREAD]
    rows = [
        Row(number, [_cell(record.get(key)) for key in usable])
        for number, record in enumerate(records, 1)
    ]
    return replace(table, header=Row(0, [*dict.fromkeys(usable) | keys]), rows=rows.__iter__)


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _record(table: Table, row: Row, feature: Any, limits: Limits) -> dict[str, Any]:
    match feature:
        case {"geometry": {"type": "Point", "coordinates": [longitude, latitude, *_]}}:
            found = feature.get("properties") or {}
        case _:
            raise table.error(row, "its geometry must be a Point")
    if not isinstance(found, dict):
        raise table.error(row, "its properties must be an object")
    # The geometry decides where a stop is, whatever copies of it the properties hold.
    record = {
        key: value for key, value in found.items() if field_of(key, limits) not in _COORDINATES
    }
    if "id" not in (field_of(key, limits) for key in record) and "id" in feature:
        record["id"] = feature["id"]
    return record | {"longitude": longitude, "latitude": latitude}
