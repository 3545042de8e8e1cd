"""Reads GeoJSON points as a table, whose columns are their properties."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from apportion.formats.columns import column_of
from apportion.formats.table import Row, Table

_COORDINATES = ("longitude", "latitude", "x", "y")


def is_geojson(document: Any) -> bool:
    return isinstance(document, dict) and "type" in document


def to_table(path: Path, document: dict[str, Any]) -> Table:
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
    records = [_record(table, Row(number, []), each) for number, each in enumerate(features, 1)]
    keys = dict.fromkeys([*header.cells, *(key for record in records for key in record)])
    # A map's export may have thousands of different properties, so only the usable get cells.
    usable = [*filter(column_of, keys)]
    rows = [
        Row(number, [_cell(record.get(key)) for key in usable])
        for number, record in enumerate(records, 1)
    ]
    return replace(table, header=Row(0, [*dict.fromkeys(usable) | keys]), rows=rows.__iter__)


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _record(table: Table, row: Row, feature: Any) -> dict[str, Any]:
    match feature:
        case {"geometry": {"type": "Point", "coordinates": [longitude, latitude, *_]}}:
            found = feature.get("properties") or {}
        case _:
            raise table.error(row, "its geometry must be a Point")
    if not isinstance(found, dict):
        raise table.error(row, "its properties must be an object")
    # The geometry decides where a stop is, whatever copies of it the properties hold.
    record = {key: value for key, value in found.items() if column_of(key) not in _COORDINATES}
    if "id" not in map(column_of, record) and "id" in feature:
        record["id"] = feature["id"]
    return record | {"longitude": longitude, "latitude": latitude}
