"""Anneals a fleet in laps, between which the price of each constraint is steered."""

import numpy as np

from apportion_models.kernels.jit import Array, kernel
from apportion_models.kernels.keys import subkey
from apportion_models.kernels.search.anneal import Annealer, Cooling, Style, anneal
from apportion_models.kernels.search.route import CARRIED, DRIVEN, LATE, Prices, Route
from apportion_models.kernels.walk import Terrain

_LEAST, _MOST = 1e-2, 1e7  # Of a price, as a multiple of its usual level.


@kernel
def anneal_fleet(
    terrain: Terrain,
    usual: Prices,
    strictness: Array,
    style: Style,
    cooling: Cooling,
    route: Route,
    annealer: Annealer,
    lap: int,
    up: float,
    down: float,
) -> None:
    """`strictness` multiplies the prices of load, length and lateness. After each lap it goes `up`
    for a constraint that some vehicle breaks, and `down` for the others."""
    rules = terrain.rules
    limits = np.array([rules.bound, rules.limit, 0.0])
    for first in range(0, cooling.moves, lap):
        misload, excess = usual.misload * strictness[CARRIED], usual.excess * strictness[DRIVEN]
        prices = Prices(1.0, excess, 0.0, misload, usual.late * strictness[LATE])
        heat, moves = cooling.temperature * cooling.factor**first, min(lap, cooling.moves - first)
        part = Cooling(subkey(cooling.key, first), moves, heat, cooling.factor)
        anneal(terrain, prices, style, part, route, annealer)
        for column in (CARRIED, DRIVEN, LATE):
            broken = False
            for vehicle in range(len(route.tally)):
                broken |= route.tally[vehicle, column] > limits[column]
            change = (up if broken else down) ** (moves / lap)
            strictness[column] = min(max(strictness[column] * change, _LEAST), _MOST)
