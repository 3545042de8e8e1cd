"""Checks the GPU path against the CPU's, and times both. It needs no data folder and no network."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click
import numpy as np
from scipy import stats

from apportion import Allocation, Instance, Method, Response, Status, Tsp
from apportion_server import DeviceError, Solver
from apportion_training.routing.generators import GENERATORS
from apportion_training.sources import random_batch
from benchmarks.common import header, kool_orienteering, row, seed_option

_SIGNIFICANT = 1e-3


def _objectives(response: Response) -> Any:
    """NaN where there is no verified answer."""
    return np.array(
        [r.objective if r.status == Status.SOLVED else np.nan for r in response.results]
    )


def _seconds(action: Callable[[], object]) -> float:
    action()
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _parity(solvers: Sequence[Solver], count: int, seed: int) -> bool:
    """The devices draw with different seeds, and a paired test looks for a shift in the costs."""
    passed = True
    for problem in GENERATORS:
        batch = random_batch(
            GENERATORS[problem], np.random.default_rng(seed), 30 * count, (15, 15 + count)
        )
        for method in (Method.POLICY, Method.TILTED):
            budget = min(count, 32) * len(batch)
            gpu, cpu = (
                solver.solve(batch, sample_budget=budget, seed=seed + index, method=method)
                for index, solver in enumerate(solvers)
            )
            ours, theirs = _objectives(gpu), _objectives(cpu)
            chance = stats.wilcoxon(
                ours / theirs - 1, zero_method="zsplit", nan_policy="omit"
            ).pvalue
            solved = [
                f"{np.isfinite(each).sum()} of {len(batch)} verified" for each in (ours, theirs)
            ]
            row(f"{problem}, {method.name.lower()}", f"{solved[0]}; p = {chance:.2f}", solved[1])
            passed &= bool(chance > _SIGNIFICANT and np.isfinite(ours).all() and gpu.gpu_rollouts)
    return passed


def _rollout_rate(solver: Solver, batch: Sequence[Instance], each: int) -> str:
    solve = partial(solver.solve, batch, method=Method.POLICY, allocation=Allocation.EVEN)
    return f"{each * len(batch) / _seconds(partial(solve, sample_budget=each * len(batch))):,.0f}"


def _attention_rate(points: Any, each: int, device: str) -> str:
    import torch

    from benchmarks.gpu.attention_model import AttentionModel

    if device == "cuda" and not torch.cuda.is_available():
        return "this torch has no CUDA"
    model, tensor = AttentionModel().to(device).eval(), torch.tensor(points, dtype=torch.float32)
    with torch.autocast(device, enabled=device == "cuda"):
        seconds = _seconds(lambda: model(tensor.to(device), each)[0, 0].cpu())
    return f"{each * len(points) / seconds:,.0f}"


def _annealer_rates(chains: int, moves: int, workers: int) -> list[str]:
    """Whether search would be better off on the GPU: many chains there, one on each core here."""
    from benchmarks.gpu.annealer import runs

    on_gpu, on_cpu = map(_seconds, runs(chains, moves))
    return [f"{chains * moves / on_gpu:,.0f}", f"{workers * 100 * moves / on_cpu:,.0f}"]


@click.command("gpu-check")
@click.option(
    "--tiny", is_flag=True, help="Sizes for the CUDA simulator; the figures mean nothing."
)
@seed_option
def gpu_check(tiny: bool, seed: int) -> None:
    """Parity with the CPU, rollouts a second, and quality against time. Fails without parity."""
    try:
        solvers = [Solver(device=device) for device in ("cuda", "cpu")]
    except DeviceError as error:
        raise click.ClickException(str(error)) from None
    header("Measure", "GPU", f"{solvers[1].workers} cores")
    passed = _parity(solvers, 2 if tiny else 200, seed)
    points = np.random.default_rng(seed).random((1 if tiny else 400, 100, 2))
    tours, widths = [*map(Tsp, points)], (1, 1) if tiny else (20_000, 1000)
    row("TSP100 rollouts a second", *map(_rollout_rate, solvers, [tours] * 2, widths, strict=True))
    row("The same, attention model", _attention_rate(points, 1 if tiny else 500, "cuda"), "")
    row(
        "OP100 annealer moves a second",
        *_annealer_rates(*((2, 5) if tiny else (2**16, 500)), solvers[1].workers),
    )
    batch = kool_orienteering(100, 10_000)[: 1 if tiny else None]
    for method, seconds in (
        (Method.SEARCH, 2.5),
        (Method.SEARCH, 10),
        (Method.TILTED, 2.5),
        (Method.TILTED, 10),
    ):
        limit = seconds / (100 if tiny else 1)
        responses = [s.solve(batch, time_limit=limit, seed=seed, method=method) for s in solvers]
        cells = (f"{_objectives(r).mean():.3f} in {r.elapsed:.1f} s" for r in responses)
        row(f"10,000 OP100, {method.name.lower()} (RWPO: 33.302 in 25 s)", *cells)
    if not passed:
        raise click.ClickException("the GPU's answers are not like the CPU's")
