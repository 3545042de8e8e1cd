"""The annealer as many chains on a GPU. The solver does not do this; the check times it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from apportion_models.gpu.packing import pack
from apportion_models.kernels import cuda as binding
from apportion_models.kernels.batch import terrain_of
from apportion_models.kernels.jit import whole
from apportion_models.kernels.search.anneal import (
    Annealer,
    Cooling,
    Style,
    anneal,
    anneal_slice,
    new_annealer,
)
from apportion_models.kernels.search.route import Prices, Route, new_route
from apportion_models.search.race import Race
from apportion_models.terrain import survey
from benchmarks.common import kool_orienteering


@binding.cuda.jit  # type: ignore[attr-defined, untyped-decorator]
def anneal_chains(
    terrains: Any, prices: Prices, style: Style, plan: Cooling, routes: Route, memories: Annealer
) -> None:
    """Each array of the last two has a row for each chain."""
    c = binding.cuda.grid(1)  # type: ignore[attr-defined]
    if c < len(routes.after):
        after, before, leg, visited, totals, vehicle, tally, clock, log, logged = routes
        waiting, ranks, gaps, best_after, record = memories
        anneal_slice(
            terrain_of(terrains, whole(0)),
            prices,
            style,
            Cooling(plan.key + np.uint64(c), plan.moves, plan.temperature, plan.factor),
            Route(
                after[c],
                before[c],
                leg[c],
                visited[c],
                totals[c],
                vehicle[c],
                tally[c][:0],
                clock[c][:0],
                log[c],
                logged[c],
            ),
            Annealer(waiting[c], ranks[c], gaps[c], best_after[c], record[c]),
        )


def _stacked(arrays: Any, chains: int) -> Any:
    filled = (each if len(each) else np.zeros((1, 4)) for each in arrays)
    with np.errstate(all="ignore"):  # Scratch arrays hold anything.
        single = [each.astype(np.float32) if each.dtype == np.float64 else each for each in filled]
    return type(arrays)(*(np.repeat(each[None], chains, 0) for each in single))


def runs(chains: int, moves: int) -> tuple[Callable[[], None], Callable[[], None]]:
    """On one OP100 instance: `moves` in each GPU chain, and a hundred times as many on a core."""
    terrain = survey(kool_orienteering(100, 1)[0])
    route = new_route(terrain.metric, terrain.rules, np.zeros(1, np.uint32), 0)
    annealer, prices, key = new_annealer(101, 0.0), Prices(4.0, 6.0, 0.0, 0.0, 0.0), np.uint64(0)
    plan = Cooling(key, moves, np.float32(0.1), np.float32(1))
    single = Prices(*np.array(prices, np.float32))
    values = (
        pack([terrain]),
        single,
        Race.style,
        plan,
        _stacked(route, chains),
        _stacked(annealer, chains),
    )
    arguments = [*map(binding.upload, values)]

    def on_gpu() -> None:
        binding.launch(anneal_chains, chains, *arguments)
        binding.wait()

    long = Cooling(key, 100 * moves, 0.1, 1.0)
    return on_gpu, partial(anneal, terrain, prices, Race.style, long, route, annealer)
