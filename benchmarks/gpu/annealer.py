"""The annealer as many chains on a GPU. The solver does not do this; the check times it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from apportion_models import cuda as binding
from apportion_models.jit import whole
from apportion_models.routing.gpu.packed_data import PackedData, data_of
from apportion_models.routing.gpu.packing import pack
from apportion_models.routing.search.linked_route import LinkedRoute, Penalties, link_route
from apportion_models.routing.search.ruin_and_recreate import (
    Annealer,
    Cooling,
    RuinParams,
    anneal,
    anneal_slice,
    new_annealer,
)
from apportion_models.routing.search.successive_halving import SuccessiveHalving
from apportion_training.routing.data import compile_data
from benchmarks.common import kool_orienteering


@binding.cuda.jit  # type: ignore[untyped-decorator]
def anneal_chains(
    packed: PackedData,
    penalties: Penalties,
    ruin_params: RuinParams,
    plan: Cooling,
    routes: LinkedRoute,
    memories: Annealer,
) -> None:
    """Each array of the last two has a row for each chain."""
    c = binding.cuda.grid(1)  # type: ignore[attr-defined]
    if c < len(routes.after):
        after, before, leg, visited, totals, log, logged = routes
        waiting, best_after, record = memories
        anneal_slice(
            data_of(packed, whole(0)),
            penalties,
            ruin_params,
            Cooling(plan.key + np.uint64(c), plan.moves, plan.temperature, plan.factor),
            LinkedRoute(
                after[c],
                before[c],
                leg[c],
                visited[c],
                totals[c],
                log[c],
                logged[c],
            ),
            Annealer(waiting[c], best_after[c], record[c]),
        )


def _stacked(arrays: Any, chains: int) -> Any:
    with np.errstate(all="ignore"):  # Scratch arrays hold anything.
        single = [each.astype(np.float32) if each.dtype == np.float64 else each for each in arrays]
    return type(arrays)(*(np.repeat(each[None], chains, 0) for each in single))


def runs(chains: int, moves: int) -> tuple[Callable[[], None], Callable[[], None]]:
    """On one OP100 instance: `moves` in each GPU chain, and a hundred times as many on a core."""
    data = compile_data(kool_orienteering(100, 1)[0])
    route = link_route(data.metric, data.constraints, np.zeros(1, np.uint32))
    annealer, penalties, key = (
        new_annealer(101, 0.0),
        Penalties(4.0, 6.0, 0.0, 0.0),
        np.uint64(0),
    )
    plan = Cooling(key, moves, np.float32(0.1), np.float32(1))
    single = Penalties(*np.array(penalties, np.float32))
    values = (
        pack([data]),
        single,
        SuccessiveHalving.ruin_params,
        plan,
        _stacked(route, chains),
        _stacked(annealer, chains),
    )
    arguments = [*map(binding.upload, values)]

    def on_gpu() -> None:
        binding.launch(anneal_chains, chains, *arguments)
        binding.wait()

    long = Cooling(key, 100 * moves, 0.1, 1.0)
    return on_gpu, partial(
        anneal, data, penalties, SuccessiveHalving.ruin_params, long, route, annealer
    )
