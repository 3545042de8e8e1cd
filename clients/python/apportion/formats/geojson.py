"""Reads GeoJSON points as a table, whose columns are their properties."""

from pathlib import Path
from typing import Any

from apportion.formats.columns import column_of
from apportion.formats.table import Row, Table

_COORDINATES = ("longitude", "latitude", "x", "y")


def is_geojson(document: Any) -> bool:
    return isinstance(document, dict) and "type" in document


def to_table(path: Path, document: dict[str, Any]) -> Table:
    table = Table(path, header := Row(0, ["longitude", "latitude"]), [], unit="feature")
    features = document.get("features")
    if document["type"] != "FeatureCollection" or not isinstance(features, list):
        raise table.error(header, "this must be a FeatureCollection of Point features")
    if (system := document.get("crs")) and not any(
        name in str(system) for name in ("CRS84", "4326")
    ):
        raise table.error(header, "its crs is not longitude and latitude; export it as WGS 84")
    records = [_record(table, Row(number, []), each) for number, each in enumerate(features, 1)]
    header.cells[:] = dict.fromkeys([*header.cells, *(key for record in records for key in record)])
    for number, record in enumerate(records, 1):
        values = (record.get(key) for key in header.cells)
        table.rows.append(
            Row(number, ["" if value is None else str(value).strip() for value in values])
        )
    return table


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
