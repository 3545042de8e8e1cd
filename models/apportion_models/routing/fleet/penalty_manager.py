"""Anneals a fleet in laps, between which each constraint's penalty is raised or lowered, as in
Vidal et al.'s hybrid genetic search (2012)."""

import numpy as np

from apportion_models.arrays import Reals
from apportion_models.jit import kernel
from apportion_models.routing.data import ProblemData
from apportion_models.routing.search.linked_routes import (
    CARRIED,
    DRIVEN,
    LATE,
    LinkedRoutes,
    Penalties,
)
from apportion_models.routing.search.ruin_and_recreate import Annealer, Cooling, RuinParams, anneal
from apportion_models.splitmix import subkey

_LEAST, _MOST = 1e-2, 1e7  # Of a penalty, as a multiple of its usual level.


@kernel
def anneal_fleet(
    data: ProblemData,
    usual: Penalties,
    scales: Reals,
    ruin_params: RuinParams,
    cooling: Cooling,
    route: LinkedRoutes,
    annealer: Annealer,
    lap: int,
    up: float,
    down: float,
) -> None:
    """`scales` multiplies the penalties of load, length and lateness. After each lap it goes `up`
    for a constraint that some vehicle breaks, and `down` for the others."""
    constraints = data.constraints
    limits = np.array([constraints.capacity, constraints.max_length, 0.0])
    for first in range(0, cooling.moves, lap):
        load_violation, excess = (
            usual.load_violation * scales[CARRIED],
            usual.excess * scales[DRIVEN],
        )
        penalties = Penalties(1.0, excess, 0.0, load_violation, usual.late * scales[LATE])
        temperature, moves = (
            cooling.temperature * cooling.factor**first,
            min(lap, cooling.moves - first),
        )
        part = Cooling(subkey(cooling.key, first), moves, temperature, cooling.factor)
        anneal(data, penalties, ruin_params, part, route, annealer)
        for column in (CARRIED, DRIVEN, LATE):
            broken = False
            for vehicle in range(len(route.vehicle_totals)):
                broken |= route.vehicle_totals[vehicle, column] > limits[column]
            change = (up if broken else down) ** (moves / lap)
            scales[column] = min(max(scales[column] * change, _LEAST), _MOST)
