"""What the policy sees of a dispatch: a textbook fleet that is like it.

It has the same stops, with the span of their windows and their largest loads. Its one vehicle is a
usual one, and its depot is at each stop's nearest. It only has to be near enough to suggest routes.
"""

import numpy as np

from apportion_models.routing import metric as metrics
from apportion_models.routing.compile import tour_constraints
from apportion_models.routing.constraints import FLEET, Constraints
from apportion_models.routing.distances import NO_METRIC
from apportion_models.routing.fleet.model import FleetModel
from apportion_models.routing.metric import Metric, distances
from apportion_models.routing.projection import project
from apportion_models.routing.time_windows import CLOSES, OPENS

_EASED = 1 + 1e-5  # So that an exact fit holds, in float32 too.
_MATRIX_STOPS = 1000  # With more stops than this and than places, a map stands in for the matrix.


def view_of(model: FleetModel, n: int, time_per_length: float) -> tuple[Metric, Constraints]:
    """Of its first n stops."""
    stops, kinds = model.stops[:n], model.kinds
    copies = (kinds["end_vehicle"] - kinds["first_vehicle"]) + 1e-9
    home = np.append(0, stops["remoteness"][1:])
    is_carried = ~stops["is_hopeless"] & (stops["partner"] == 0)
    loads, rooms = stops["size"] * is_carried, (model.capacities * model.per_load).min(axis=1)
    rooms = np.minimum(rooms, loads.sum())
    trips = (
        kinds["fixed_cost"] + 2 * kinds["cost_per_length"] * home.mean() + 1e-9 * model.scale.length
    )
    best = np.argsort(
        -rooms / trips, kind="stable"
    )  # Those that carry most for their cost go first.
    carried = np.diff(np.minimum((copies * rooms)[best].cumsum(), loads.sum()), prepend=0) + 1e-9
    capacity = max(np.average(rooms[best], weights=carried), loads.max()) * _EASED
    times = np.empty((0, 3))
    if model.uses.time:
        opens = np.maximum(stops["opens"], stops["release"])
        times = np.column_stack([opens, stops["closes"], stops["service"]])
        times[0] = kinds["opens"].min(), kinds["closes"].max(), 0
        times[stops["is_hopeless"], CLOSES] = times[0, CLOSES]
        times[:, [OPENS, CLOSES]] = np.maximum(times[:, [OPENS, CLOSES]] - times[0, OPENS], 0)
        times /= time_per_length
        times[:, CLOSES] = np.maximum(times[:, CLOSES], np.maximum(times[:, OPENS], _EASED * home))
    metric = _metric(model, home)
    reach = model.scale.ceiling / model.scale.length
    driven = np.minimum(kinds["max_length"], kinds["max_duration"] / time_per_length).max()
    nearness = np.maximum(home, times[:, OPENS]) if len(times) else home
    return metric, tour_constraints(n)._replace(
        kind=FLEET,
        max_length=float(max(driven, 2 * home.max()) * _EASED),
        infeasible_cost=float(reach),
        return_lengths=home,
        loads=loads,
        per_load=(n - 1) / (float(loads.sum()) or 1.0),
        capacity=float(capacity),
        vehicles=n,
        spare_capacity=float(2 * n * capacity),
        times=times,
        seed_order=(1 + np.argsort(nearness[1:], kind="stable")).astype(np.uint32),
    )


def _metric(model: FleetModel, home: np.ndarray) -> Metric:
    metric, places = model.metric, model.stops["place"][: len(home)].astype(np.int64)
    places[0] = places[1 + home[1:].argmin()]
    if len(metric.coordinates):
        kind = metrics.SPHERE if metric.diameter else metrics.PLANE
        coordinates = metric.coordinates[places]
    elif len(places) <= max(len(metric.matrix), _MATRIX_STOPS):
        matrix = metric.matrix[np.ix_(places, places)]
        matrix[0] = matrix[:, 0] = home
        return metric._replace(matrix=matrix)
    else:
        kind, coordinates = metrics.PLANE, np.zeros((len(places), 3))
        real = metric._replace(matrix=metric.matrix[:-1, :-1].copy())
        coordinates[:, :2] = project(real, len(real.matrix))[places]
        drawn = np.linalg.norm(np.diff(coordinates, axis=0), axis=1)
        lengths = distances(metric, places[:-1], places[1:])
        coordinates *= np.median(lengths[drawn > 0] / drawn[drawn > 0]) if drawn.any() else 1
    return NO_METRIC._replace(
        kind=kind | metrics.ENDED,
        coordinates=coordinates,
        diameter=metric.diameter,
        end=0,
        to_end=home,
    )
