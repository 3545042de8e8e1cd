"""Reads the TSPLIB family: symmetric and asymmetric tours, OPLib's orienteering, and VRPLIB."""

import re
from pathlib import Path

import numpy as np

from apportion.dispatch import Dispatch
from apportion.formats import vrplib_fleets
from apportion.formats.tsplib_syntax import Document, Entry
from apportion.instances import Options, Orienteering, Routing, Source, Tsp, VehicleRouting
from apportion.places import Floats, Matrix, Places, Points, Rounding

_ROUNDINGS = {
    "EUC_2D": Rounding.NEAREST,
    "CEIL_2D": Rounding.CEILING,
    "ATT": Rounding.ATT,
    "GEO": Rounding.GEO,
}
_ROUNDING_OF_TYPE = {
    "HFVRP": Rounding.NONE,
    **dict.fromkeys(("MDVRP", "MDVRPTW", "SDVRPTW"), Rounding.THOUSANDTHS),
}
# CVRPLIB's sets that say EUC_2D and are scored unrounded: Christofides, Mingozzi and Toth;
# Golden et al.; Li et al.; Rochat and Taillard.
_UNROUNDED_SETS = re.compile(r"(CMT|Golden_|Li_)\d+|tai\d+[a-d]?", re.IGNORECASE)
# Each triangle's indices and offset from the diagonal. Columns of one are rows of the other.
_TRIANGLES = {
    "UPPER_ROW": (np.triu_indices, 1),
    "LOWER_COL": (np.triu_indices, 1),
    "UPPER_DIAG_ROW": (np.triu_indices, 0),
    "LOWER_DIAG_COL": (np.triu_indices, 0),
    "LOWER_ROW": (np.tril_indices, -1),
    "UPPER_COL": (np.tril_indices, -1),
    "LOWER_DIAG_ROW": (np.tril_indices, 0),
    "UPPER_DIAG_COL": (np.tril_indices, 0),
}
_TOUR_KEYS = {
    *("NAME", "COMMENT", "TYPE", "DIMENSION", "EDGE_WEIGHT_TYPE", "EDGE_WEIGHT_FORMAT"),
    *("NODE_COORD_TYPE", "NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DEPOT_SECTION"),
    *("DISPLAY_DATA_TYPE", "DISPLAY_DATA_SECTION"),
}
_FLEET_KEYS = _TOUR_KEYS | {
    *("CAPACITY", "VEHICLES", "DISTANCE", "SERVICE_TIME"),
    *("DEMAND_SECTION", "SERVICE_TIME_SECTION", "TIME_WINDOW_SECTION"),
}
_KEYS = {
    "TSP": _TOUR_KEYS,
    "ATSP": _TOUR_KEYS,
    "OP": _TOUR_KEYS | {"COST_LIMIT", "NODE_SCORE_SECTION", "TSPSOL"},
    **dict.fromkeys(("CVRP", "ACVRP", "DCVRP", "VRPTW", "CVRPTW"), _FLEET_KEYS),
    **dict.fromkeys(vrplib_fleets.TYPES, _FLEET_KEYS - {"DISTANCE"} | vrplib_fleets.KEYS),
}


def read_tsplib(path: Path, text: str) -> Routing | Dispatch:
    document = Document(path, text)
    _imply_headers(document)
    kind, n = _problem(document), document.count("DIMENSION")
    places = _places(document, n)
    options = Options(id=path.stem, source=Source(path.name, range(1, n + 1), "node"))
    if kind in vrplib_fleets.TYPES:
        return vrplib_fleets.read_dispatch(document, places, *_times(document, n))
    if "VRP" in kind:
        return _fleet(document, places, options)
    if kind != "OP":
        return Tsp(places, **options)
    prizes = document.table("NODE_SCORE_SECTION", n, 1)[:, 0]
    return Orienteering(places, prizes, document.number("COST_LIMIT"), **options)


def _imply_headers(document: Document) -> None:
    """Those that are missing, where the sections leave no doubt. Coordinates show no rounding."""
    keys = document.entries
    if points := keys.get("NODE_COORD_SECTION"):
        keys.setdefault("DIMENSION", Entry(points.line, str(len(points.rows))))
    if weights := keys.get("EDGE_WEIGHT_SECTION"):
        keys.setdefault("EDGE_WEIGHT_TYPE", Entry(weights.line, "EXPLICIT"))
    if section := points or weights:
        kind = "CVRP" if "DEMAND_SECTION" in keys else "OP" if "COST_LIMIT" in keys else "TSP"
        keys.setdefault("TYPE", Entry(section.line, kind))


def _times(document: Document, n: int) -> tuple[Floats, Floats]:
    """Each stop's service time and window. Either is empty if the file has none."""
    keys, service, windows = document.entries, np.empty(0), np.empty((0, 2))
    if "SERVICE_TIME_SECTION" in keys:
        if "SERVICE_TIME" in keys:
            raise document.error("SERVICE_TIME", "cannot be given with a SERVICE_TIME_SECTION")
        service = document.table("SERVICE_TIME_SECTION", n, 1)[:, 0]
    elif "SERVICE_TIME" in keys:
        depots = document.numbers("DEPOT_SECTION") if "DEPOT_SECTION" in keys else [1]
        service = np.full(n, document.number("SERVICE_TIME"))
        service[np.isin(np.arange(1, n + 1), depots)] = 0
    if "TIME_WINDOW_SECTION" in keys or "TW" in document.word("TYPE"):
        windows = document.table("TIME_WINDOW_SECTION", n, 2)
    return service, windows


def _fleet(document: Document, places: Places, options: Options) -> VehicleRouting:
    n, keys, max_length = len(places), document.entries, None
    service, windows = _times(document, n)
    if "DISTANCE" in keys and not service.any():
        max_length = document.number("DISTANCE")
    elif "DISTANCE" in keys:  # By the format's convention, service then counts toward the limit.
        if len(windows):
            raise document.error("DISTANCE", "is not supported with both service times and windows")
        windows = np.full((n, 2), [0, document.number("DISTANCE")])
    return VehicleRouting(
        places,
        document.table("DEMAND_SECTION", n, 1)[:, 0],
        document.number("CAPACITY"),
        max_vehicles=document.count("VEHICLES") if "VEHICLES" in keys else None,
        max_length=max_length,
        service_times=service,
        window_starts=windows[:, 0],
        window_ends=windows[:, 1],
        **options,
    )


def _problem(document: Document) -> str:
    """The file's type, once it is clear that no constraint in it would be ignored."""
    kind = document.word("TYPE")
    if kind not in _KEYS:
        raise document.error("TYPE", f"is {kind!r}; the supported types are {', '.join(_KEYS)}")
    for key in document.entries:
        if key not in _KEYS[kind]:
            raise document.error(key, f"is not supported in a file of TYPE {kind}")
    if "DEPOT_SECTION" in document.entries and kind not in vrplib_fleets.TYPES:
        depots = document.numbers("DEPOT_SECTION").tolist()
        if depots not in ([1], [1, -1]):
            raise document.error("DEPOT_SECTION", "must name stop 1, and no other, as the depot")
    return kind


def _places(document: Document, n: int) -> Places:
    rule = document.word("EDGE_WEIGHT_TYPE")
    if rule == "EXPLICIT":
        return _matrix(document, n)
    if rule not in _ROUNDINGS:
        known = ", ".join([*_ROUNDINGS, "EXPLICIT"])
        raise document.error("EDGE_WEIGHT_TYPE", f"is {rule!r}; the supported types are {known}")
    if "EDGE_WEIGHT_SECTION" in document.entries:
        raise document.error("EDGE_WEIGHT_SECTION", f"needs EDGE_WEIGHT_TYPE EXPLICIT, not {rule}")
    x, y = document.table("NODE_COORD_SECTION", n, 2).T
    return Points(x, y, _published_rounding(document) if rule == "EUC_2D" else _ROUNDINGS[rule])


def _published_rounding(document: Document) -> Rounding:
    """Of a file that says EUC_2D. Sets with time windows are scored in tenths, as they were in the
    12th DIMACS challenge."""
    keys = document.entries
    if document.word("TYPE") in _ROUNDING_OF_TYPE:
        return _ROUNDING_OF_TYPE[document.word("TYPE")]
    if "TIME_WINDOW_SECTION" in keys:
        return Rounding.TENTHS
    name = document.word("NAME") if "NAME" in keys else document.path.stem
    is_unrounded = "DEMAND_SECTION" in keys and _UNROUNDED_SETS.fullmatch(name)
    return Rounding.NONE if is_unrounded else Rounding.NEAREST


def _matrix(document: Document, n: int) -> Matrix:
    layout = document.word("EDGE_WEIGHT_FORMAT")
    if layout != "FULL_MATRIX" and layout not in _TRIANGLES:
        known = ", ".join(["FULL_MATRIX", *_TRIANGLES])
        raise document.error("EDGE_WEIGHT_FORMAT", f"is {layout!r}; the formats are {known}")
    weights = document.numbers("EDGE_WEIGHT_SECTION")
    expected = n * n if layout == "FULL_MATRIX" else n * (n + (1 if "DIAG" in layout else -1)) // 2
    if len(weights) != expected:
        cause = f"has {len(weights)} numbers, but {layout} with DIMENSION {n} needs {expected}"
        raise document.error("EDGE_WEIGHT_SECTION", cause)
    if layout == "FULL_MATRIX":
        return Matrix(weights.reshape(n, n))
    indices, offset = _TRIANGLES[layout]
    rows, columns = indices(n, offset)
    values = np.zeros((n, n))
    values[rows, columns] = values[columns, rows] = weights
    return Matrix(values)
