"""The fleet model of a textbook instance, which the policy's own data describes exactly."""

import numpy as np

from apportion_models.declared import jittable
from apportion_models.jit import kernel
from apportion_models.routing.data import ProblemData
from apportion_models.routing.data_list import DataList
from apportion_models.routing.fleet.model import DELIVERY, KIND, STOP, FleetModel, Scale, Uses
from apportion_models.routing.fleet.model_list import ModelList
from apportion_models.routing.fleet.proximity import with_neighbours
from apportion_models.routing.time_windows import CLOSES, OPENS, SERVICE, first_departure
from apportion_models.routing.vectors import total


@jittable
def _model_of(data: ProblemData) -> FleetModel:
    metric, graph, constraints, _ = data
    n, times = len(constraints.loads), constraints.times
    stops, kinds, windows = np.zeros(n, STOP), np.zeros(1, KIND), np.zeros((n, 2))
    for index in range(1, n):
        stop = stops[index]
        stop.place, stop.role, stop.rank = index, DELIVERY, 1
        stop.first_window, stop.end_window = index, index + 1
        stop.size, stop.remoteness = constraints.loads[index], constraints.return_lengths[index]
        if len(times):
            stop.opens = windows[index, OPENS] = times[index, OPENS]
            stop.closes = windows[index, CLOSES] = times[index, CLOSES]
            stop.service = times[index, SERVICE]
    kind = kinds[0]
    kind.end_vehicle, kind.max_stops, kind.max_length = (
        constraints.vehicles,
        n,
        constraints.max_length,
    )
    kind.max_duration, kind.pace, kind.cost_per_length = np.inf, 1.0, 1.0
    if len(times):
        kind.opens, kind.closes = first_departure(times), times[0, CLOSES]
    loads_each = constraints.capacity * constraints.per_load
    trip = 2 * total(constraints.return_lengths) / n / loads_each if loads_each else 0.0
    has_time, has_detours = len(times) > 0, not len(metric.coordinates)
    model = FleetModel(
        metric,
        np.empty((0, 0)),
        graph.neighbours,
        stops,
        windows,
        constraints.loads.reshape(n, 1),
        np.full(1, constraints.per_load),
        kinds,
        np.full((1, 1), constraints.capacity),
        np.ones((1, 1), np.uint8),
        np.empty((0, 3)),
        constraints.seed_order[:0],
        constraints.seed_order,
        constraints.seed_order[:0],
        0.0,
        Uses(
            has_time,
            False,
            False,
            False,
            False,
            False,
            False,
            False,
            has_detours,
            metric.end == 0,
            False,
            False,
            False,
            False,
        ),
        Scale(0.0, trip, 0.0, 1.0, constraints.infeasible_cost),
    )
    return with_neighbours(model, graph, 1.0)


@kernel
def textbook_models(held: DataList) -> ModelList:
    models = ModelList(_model_of(held.rows[0]))
    for row in range(1, len(held.rows)):
        models.rows.append(_model_of(held.rows[row]))
    return models
