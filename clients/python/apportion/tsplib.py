"""Reads TSPLIB's symmetric and asymmetric tours, and OPLib's orienteering instances."""

from pathlib import Path

import numpy as np

from apportion.instances import Matrix, Orienteering, Places, Points, Rounding, Tsp
from apportion.tsplib_syntax import Document

_ROUNDINGS = {
    "EUC_2D": Rounding.NEAREST,
    "CEIL_2D": Rounding.CEILING,
    "ATT": Rounding.ATT,
    "GEO": Rounding.GEO,
}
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
_KEYS = {
    "TSP": _TOUR_KEYS,
    "ATSP": _TOUR_KEYS,
    "OP": _TOUR_KEYS | {"COST_LIMIT", "NODE_SCORE_SECTION", "TSPSOL"},
}


def read_tsplib(path: Path) -> Tsp | Orienteering:
    document = Document(path)
    kind = _problem(document)
    n = document.number("DIMENSION")
    if not (n.is_integer() and n >= 1):
        raise document.error("DIMENSION", f"is {n:g}; it must be a whole number, at least 1")
    places = _places(document, int(n))
    if kind != "OP":
        return Tsp(places, id=path.stem)
    prizes = document.table("NODE_SCORE_SECTION", int(n), 1)[:, 0]
    return Orienteering(places, prizes, document.number("COST_LIMIT"), id=path.stem)


def _problem(document: Document) -> str:
    """The file's type, once it is clear that no constraint in it would be ignored."""
    kind = document.word("TYPE")
    if kind not in _KEYS:
        raise document.error("TYPE", f"is {kind!r}; the supported types are {', '.join(_KEYS)}")
    for key in document.entries:
        if key not in _KEYS[kind]:
            raise document.error(key, f"is not supported in a file of TYPE {kind}")
    if "DEPOT_SECTION" in document.entries:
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
    return Points(x, y, _ROUNDINGS[rule])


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
