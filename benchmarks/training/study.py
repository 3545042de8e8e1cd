"""The training objectives at equal compute, and what each of RWPO's stages adds."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import click
import numpy as np

from apportion.places import Floats
from apportion_training.comparison import margin_of_error
from benchmarks.common import header, row

_ROUTING, _RANKING = ("tsp", "orienteering"), ("job_shop", "facility_location")
_SSPO_AND_CONTROLS = ("sspo", "sspo-leader", "leave-one-out", "leader", "best-anchor")
_RATES = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064)
_FIRST_RATES = (2, 3, 4)
_TUNING_SEED = 1000
_CONTROL = "leave-one-out"


def _interval(values: Floats, sign: str = "") -> str:
    return f"{values.mean():{sign}.2f} ± {margin_of_error(values):.2f}"


def _tune(pool: Executor, steps: int, problem: str, names: Sequence[str]) -> dict[str, float]:
    """Rates are tried until each objective's best has a worse one on each side, or none."""
    from benchmarks.training.study_runs import objective_gap

    gaps: dict[str, dict[int, float]] = {name: {} for name in names}
    trials = [*product(names, _FIRST_RATES)]
    while trials:
        run = partial(objective_gap, problem, steps, True, _TUNING_SEED)
        futures = [pool.submit(run, name, _RATES[index]) for name, index in trials]
        for (name, index), future in zip(trials, futures, strict=True):
            gaps[name][index] = future.result()
        best = {name: min(tried, key=tried.__getitem__) for name, tried in gaps.items()}
        beside = ((name, index + step) for name, index in best.items() for step in (-1, 1))
        trials = [(n, i) for n, i in beside if 0 <= i < len(_RATES) and i not in gaps[n]]
    return {name: _RATES[index] for name, index in best.items()}


@click.command()
@click.option("--steps", default=400, type=click.IntRange(min=4), help="Of each run.")
@click.option("--seeds", default=5, type=click.IntRange(min=2))
@click.option("--workers", default=2, type=click.IntRange(min=1))
@click.option("--plot", type=click.Path(path_type=Path), help="By default, the picture in docs/.")
@click.option(
    "--ranking", is_flag=True, help="SSPO and its controls on job shop and facility location."
)
def study(steps: int, seeds: int, workers: int, plot: Path | None, ranking: bool) -> None:
    """Every objective on TSP and orienteering, and then RWPO's stages. It needs no data."""
    from apportion_training.objectives import OBJECTIVES
    from benchmarks.training.study_runs import LARGE, objective_gap, stage_gaps

    problems, names = (_RANKING, _SSPO_AND_CONTROLS) if ranking else (_ROUTING, (*OBJECTIVES,))
    gaps: dict[str, dict[str, Floats]] = {}
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        rates = {problem: _tune(pool, steps, problem, names) for problem in problems}
        for problem in problems:
            run = partial(objective_gap, problem, steps, False)
            runs = {
                name: pool.map(run, range(seeds), [name] * seeds, [rate] * seeds)
                for name, rate in rates[problem].items()
            }
            gaps[problem] = {name: np.array([*each]) for name, each in runs.items()}
        _print_objectives(gaps, rates)
        _draw(gaps, steps, plot or Path(f"docs/objectives{'-ranking' * ranking}.png"))
        if ranking:
            return
        click.echo()
        header("Problem", "Stage", "Gap, 100 stops", "Change", f"Gap, {LARGE} stops", "Change")
        for problem in problems:
            staged = partial(stage_gaps, problem, steps, rates[problem]["rwpo"])
            _print_stages(problem, [*pool.map(staged, range(seeds))])


def _print_objectives(
    gaps: dict[str, dict[str, Floats]], rates: dict[str, dict[str, float]]
) -> None:
    columns = ((f"{problem}: rate", "Gap", f"Less {_CONTROL}'s") for problem in gaps)
    header("Objective", *(name for group in columns for name in group))
    for name in next(iter(gaps.values())):
        cells: list[object] = []
        for problem, each in gaps.items():
            paired = "" if name == _CONTROL else _interval(each[name] - each[_CONTROL], "+")
            cells += [rates[problem][name], _interval(each[name]), paired]
        row(f"`{name}`", *cells)


def _print_stages(problem: str, runs: Sequence[dict[str, tuple[Floats, Floats]]]) -> None:
    for name in runs[0]:
        before, after = np.array([run[name] for run in runs]).transpose(1, 2, 0)
        cells = (
            cell
            for old, new in zip(before, after, strict=True)
            for cell in (f"{new.mean():.2f}", _interval(new - old, "+") if name != "base" else "")
        )
        row(problem, name, *cells)


def _draw(gaps: dict[str, dict[str, Floats]], steps: int, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (problem, each) in zip(figure.subplots(1, 2, sharey=True), gaps.items(), strict=True):
        for place, values in enumerate(each.values()):
            axes.plot(values, [place] * len(values), ".", color="C7")
            axes.errorbar(values.mean(), place, xerr=margin_of_error(values), fmt="o", color="C3")
        axes.set(title=problem, ylim=(len(each) - 0.5, -0.5))
        axes.set_yticks(range(len(each)), each)
        axes.grid(alpha=0.3)
    figure.supxlabel(f"gap of the best of 100 after {steps} steps, %: seeds, mean and 95% interval")
    figure.savefig(path, dpi=90)
