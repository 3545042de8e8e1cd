"""The peers for job shop and p-median. Like `solvers.py`, it runs in their own environment."""

import time
from itertools import count, pairwise
from types import SimpleNamespace as Instance
from typing import Any

import kmedoids
import numpy as np
from ortools.sat.python import cp_model


def run_cp_sat(shop: Instance, seconds: float, seed: int) -> tuple[list[int], float]:
    """On one core, from the schedule in `hint`. Building the model is not timed."""
    model, horizon = cp_model.CpModel(), int((shop.hint + shop.durations).max())
    starts = np.array(
        [[model.new_int_var(0, horizon, "") for _ in job] for job in shop.hint], object
    )
    makespan = model.new_int_var(0, horizon, "")
    for machine in range(shop.machines.max() + 1):
        pairs = zip(
            starts[shop.machines == machine], shop.durations[shop.machines == machine], strict=True
        )
        model.add_no_overlap(model.new_fixed_size_interval_var(*pair, "") for pair in pairs)
    for job, durations in zip(starts, shop.durations, strict=True):
        for (start, following), duration in zip(pairwise([*job, makespan]), durations, strict=True):
            model.add(start + duration <= following)
    for variable, value in zip([*starts.flat, makespan], [*shop.hint.flat, horizon], strict=True):
        model.add_hint(variable, int(value))
    model.minimize(makespan)
    solver = cp_model.CpSolver()
    settings = solver.parameters
    settings.num_workers, settings.max_time_in_seconds, settings.random_seed = 1, seconds, seed
    settings.cp_model_probing_level = settings.linearization_level = 0
    settings.use_dynamic_precedence_in_disjunctive = True
    settings.max_size_to_create_precedence_literals_in_disjunctive = 0
    is_found = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return [*map(solver.value, starts.flat)] if is_found else [*shop.hint.flat], solver.wall_time


def run_faster_pam(instance: Instance, seconds: float, seed: int) -> tuple[Any, float]:
    """The best of random restarts. Its table of distances is not timed."""
    results, table = [], np.asarray(instance.distances, np.float32, order="F")
    started = time.perf_counter()
    for restart in count(1000 * seed):
        results.append(
            kmedoids.fasterpam(table, instance.site_count, random_state=restart, n_cpu=1)
        )
        if time.perf_counter() - started >= seconds:
            break
    return min(results, key=lambda each: each.loss).medoids, time.perf_counter() - started
