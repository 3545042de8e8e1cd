"""Inputs for the timing pass, from a generator that no model was trained on."""

import csv
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import json_format
from scipy import spatial

from apportion import (
    FacilityLocation,
    JobShop,
    Knapsack,
    LatLng,
    Matrix,
    Orienteering,
    Points,
    PrizeCollecting,
    Request,
    StochasticPrizeCollecting,
    Tsp,
    VehicleRouting,
    wire,
)
from apportion.instances import Instance, Routing
from apportion.places import Floats, Places

PLACES = ("points", "lat_lng", "matrix")
_METRES, _METRES_PER_DEGREE = 5000, 111_195
_COLUMNS = {"prizes": "prize", "penalties": "penalty", "demands": "demand"}
_LIMITS = ("max_length", "min_prize", "capacity")


def _places(rng: np.random.Generator, kind: str, n: int) -> Places:
    """A town that thins out along seven roads. In a matrix, uphill is longer."""
    angles = 2 * np.pi / 7 * rng.integers(7, size=n) + rng.normal(0, 0.2, n)
    x, y = _METRES * rng.random(n) * np.array([np.cos(angles), np.sin(angles)])
    if kind == "points":
        return Points(x.round(1), y.round(1))
    if kind == "lat_lng":
        latitude, longitude = 60 + y / _METRES_PER_DEGREE, 25 + 2 * x / _METRES_PER_DEGREE
        return LatLng(latitude.round(6), longitude.round(6))
    points = np.column_stack([x, y])
    values = spatial.distance.cdist(points, points)
    for row, height in zip(values, y, strict=True):
        row[:] = np.ceil(row + 0.1 * np.maximum(y - height, 0))
    return Matrix(values)


def draw(rng: np.random.Generator, problem: str, kind: str, n: int) -> Instance:
    amounts, others = rng.integers(1, 100, (2, n)) * (np.arange(n) > 0)
    half, step = float(amounts.sum() // 2), round(_METRES / np.sqrt(n))
    if problem == "knapsack":
        return Knapsack(amounts, others, half)
    if problem == "job_shop":
        shape = n // (machines := math.isqrt(n // 2) or 1), machines
        return JobShop(
            zip(rng.random(shape).argsort(axis=1), rng.integers(1, 100, shape), strict=True)
        )
    places, penalties = _places(rng, kind, n), others * step // 100
    if problem == "facility_location":
        return FacilityLocation(places, demands=amounts, site_count=math.isqrt(n))
    if problem == "orienteering":
        return Orienteering(places, amounts, n * step // 2)
    if problem == "prize_collecting":
        return PrizeCollecting(places, amounts, penalties, half)
    if problem == "stochastic_prize_collecting":
        deviations = amounts / 4
        return StochasticPrizeCollecting(
            places, amounts, penalties, half, prize_deviations=deviations
        )
    return Tsp(places) if problem == "tsp" else VehicleRouting(places, amounts, 600)


def save(batch: Sequence[Instance], stem: Path) -> Path:
    """In the format that a user would most likely have."""
    first = batch[0]
    if not isinstance(first, Routing) or isinstance(first, StochasticPrizeCollecting):
        return _save_request(batch, stem)
    if not isinstance(first.places, Matrix):
        routing = [each for each in batch if isinstance(each, Routing)]
        is_map = isinstance(first.places, LatLng) and len(batch) == 1
        return (_save_geojson if is_map else _save_csv)([*_stops(routing)], stem)
    if len(batch) > 1 or isinstance(first, PrizeCollecting):
        return _save_request(batch, stem)
    if isinstance(first, Tsp):
        return _save_matrix(first.places.values, stem)
    return _save_tsplib(first, first.places.values, stem)


def _stops(batch: Sequence[Routing]) -> Iterator[dict[str, Any]]:
    for number, instance in enumerate(batch):
        fields = vars(instance)
        columns = {k: v for k, v in vars(instance.places).items() if k != "rounding"}
        columns |= {column: fields[name] for name, column in _COLUMNS.items() if name in fields}
        limits = {name: fields[name] for name in _LIMITS if fields.get(name)}
        for stop, values in enumerate(np.column_stack([*columns.values()]).tolist()):
            labels = {"instance": f"round {number}", "name": f"stop {stop}"}
            yield labels | dict(zip(columns, values, strict=True)) | (limits if not stop else {})


def _save_csv(stops: Sequence[dict[str, Any]], stem: Path) -> Path:
    with (path := stem.with_suffix(".csv")).open("w", newline="") as file:
        writer = csv.DictWriter(file, [*stops[0]])
        writer.writeheader()
        writer.writerows(stops)
    return path


def _save_geojson(stops: Sequence[dict[str, Any]], stem: Path) -> Path:
    features = []
    for stop in stops:
        point = {"type": "Point", "coordinates": [stop.pop("longitude"), stop.pop("latitude")]}
        features.append({"type": "Feature", "geometry": point, "properties": stop})
    path = stem.with_suffix(".geojson")
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def _lines(values: Floats, separator: str) -> Iterator[str]:
    words = np.array([*map(str, range(int(values.max()) + 1))], object)
    return (separator.join(words[row.astype(int)].tolist()) for row in values)


def _save_matrix(values: Floats, stem: Path) -> Path:
    names = [f"stop {stop}" for stop in range(len(values))]
    with (path := stem.with_suffix(".csv")).open("w") as file:
        print("", *names, sep=",", file=file)
        for name, line in zip(names, _lines(values, ","), strict=True):
            print(name, line, sep=",", file=file)
    return path


def _save_tsplib(instance: Routing, values: Floats, stem: Path) -> Path:
    if isinstance(instance, Orienteering):
        head, amounts = f"COST_LIMIT : {instance.max_length}\nNODE_SCORE_SECTION", instance.prizes
    else:
        assert isinstance(instance, VehicleRouting)
        head, amounts = f"CAPACITY : {instance.capacity}\nDEMAND_SECTION", instance.demands
    with (path := stem.with_suffix(".vrp")).open("w") as file:
        print(f"DIMENSION : {len(values)}\nEDGE_WEIGHT_FORMAT : FULL_MATRIX\n{head}", file=file)
        file.writelines(f"{stop} {amount:g}\n" for stop, amount in enumerate(amounts, 1))
        print("EDGE_WEIGHT_SECTION", file=file)
        file.writelines(f"{line}\n" for line in _lines(values, " "))
    return path


def _save_request(batch: Sequence[Instance], stem: Path) -> Path:
    """Matrices are written apart, since protobuf would take minutes over the largest."""
    message, matrices = wire.encode_request(Request(batch)), []
    for instance, each in zip(batch, message.instances, strict=True):
        if isinstance(instance, Routing) and isinstance(instance.places, Matrix):
            getattr(each, instance.problem).places.matrix.ClearField("values")
            matrices.append(instance.places.values)
    first, *rests = json_format.MessageToJson(message, indent=None).split('"matrix": {}')
    with (path := stem.with_suffix(".json")).open("w") as file:
        file.write(first)
        for values, rest in zip(matrices, rests, strict=True):
            lines = _lines(values, ",") if len(matrices) == 1 else map(str, values.ravel().tolist())
            file.write(f'"matrix": {{"values": [{",".join(lines)}]}}{rest}')
    return path
