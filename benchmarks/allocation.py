"""What allocation gains as it is served, on fresh batches."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

import click
import numpy as np

from apportion import Allocation, Method, Request, Response, Tsp
from apportion.places import Floats
from apportion_models.catalogue import PROBLEMS
from apportion_models.ledger import Ledger
from apportion_server import Solver, strategy
from apportion_server.allocator import Round, Rule
from apportion_server.campaign import Campaign, Setting
from apportion_server.job import Job
from apportion_server.learned import Learned
from apportion_server.purse import Purse
from apportion_training.audit import rules
from apportion_training.audit.findings import summary
from apportion_training.audit.headroom import Gaps
from benchmarks import workloads
from benchmarks.common import header, row, seed_option
from benchmarks.workloads import WORKLOADS, Batch

_SAMPLES, _MULTIPLES = 100, (2, 3)
Arm = Callable[[Batch, int], Response]
"""Solves a batch with a seed."""


class Trial:
    """Runs the arms side by side on each batch. Batches are the unit of its intervals."""

    def __init__(
        self,
        solver: Solver,
        workload: str,
        arms: dict[str, Arm],
        batches: int,
        seeds: int,
        seed: int,
    ) -> None:
        self.gaps: dict[str, list[float]] = defaultdict(list)
        self.expected: dict[str, list[float]] = defaultdict(list)
        for number in range(batches):
            batch, runs = (
                WORKLOADS[workload](np.random.default_rng([seed, number])),
                defaultdict(list),
            )
            for repeat in range(seeds):
                for name, arm in arms.items():
                    response = arm(batch, seed + seeds * number + repeat)
                    runs[name].append(workloads.costs(batch, response))
                    self.expected[name].append(response.gain.expected_percent)
            for name, gap in workloads.mean_gaps(runs, workloads.long_run(solver, batch)).items():
                self.gaps[name].append(gap)

    def gap(self, name: str) -> float:
        return float(np.mean(self.gaps[name]))

    def gain(self, name: str, even: str) -> str:
        found = summary(Gaps(np.array(self.gaps[even]), np.array(self.gaps[name])), 0)
        return "{:+.0f}% ({:+.0f} to {:+.0f})".format(
            found["gap_reduction_percent"], *found["interval"]
        )

    def matching(self, name: str, even: str) -> str:
        """From a power law through the even split's gaps at its multiples."""
        gaps = [self.gap(even), *(self.gap(f"{even} x{multiple}") for multiple in _MULTIPLES)]
        slope = np.polyfit(np.log([1, *_MULTIPLES]), np.log(gaps), 1)[0]
        return f"{(self.gap(name) / gaps[0]) ** (1 / slope):.2f}x"

    def calibration(self, name: str, even: str) -> str:
        return f"{np.mean(self.expected[name]):+.3f}% / {self.gap(even) - self.gap(name):+.3f}%"


def _sampled(solver: Solver, multiple: float, batch: Batch, seed: int, **options: Any) -> Response:
    return solver.solve(
        batch, sample_budget=round(multiple * _SAMPLES * len(batch)), seed=seed, **options
    )


def _even_arms(arm: Callable[..., Response], name: str) -> dict[str, Arm]:
    names = {1: name} | {multiple: f"{name} x{multiple}" for multiple in _MULTIPLES}
    return {
        label: partial(arm, multiple, allocation=Allocation.EVEN)
        for multiple, label in names.items()
    }


@contextmanager
def _following(rule: Rule) -> Iterator[None]:
    def spend(
        jobs: Sequence[Job], request: Request, setting: Setting, deadline: float | None
    ) -> None:
        purse = Purse.of(jobs, request, deadline, setting.executor.workers, {})
        Campaign(jobs, request, setting, purse).follow(rule)

    with mock.patch.object(strategy, "spend", spend):
        yield


class _Recorder:
    """Probes as the paper does, and notes what a thousand samples then gain."""

    def __init__(self) -> None:
        self.features: list[Floats] = []
        self.gains: list[Floats] = []

    def plan(self, ledger: Ledger, prices: Floats, left: float) -> Round:
        if ledger.rounds == 1:
            self.features.append(rules.features_of(ledger))
        if ledger.rounds == 2:
            self.gains.append(ledger.last_gain / ledger.scale)
        probe = rules.PROBE_SHARE * _SAMPLES
        return Round(prices * (left / len(prices) if ledger.rounds else probe), ledger.rounds == 2)


def _stops(batch: Batch) -> Floats:
    return np.array([PROBLEMS[each.problem].size(each) for each in batch], float)


def _paper_rules(solver: Solver, seed: int) -> dict[str, Callable[[Batch], Rule]]:
    with _following(recorder := _Recorder()):
        for number in range(8):
            _sampled(solver, 10, workloads.mixed(np.random.default_rng([seed, 1, number])), seed)
    trees = rules.boosted(np.vstack(recorder.features), np.concatenate(recorder.gains), seed)
    return {
        "In proportion to the stops": lambda batch: rules.Fixed(_stops(batch)),
        "To their square root": lambda batch: rules.Fixed(np.sqrt(_stops(batch))),
        "Label, 20 to 1 for orienteering": lambda batch: rules.label(
            np.array([not isinstance(each, Tsp) for each in batch])
        ),
        "Coefficient of variation": lambda _: rules.by_feature("variation"),
        "Median-to-minimum": lambda _: rules.by_feature("median_to_minimum"),
        "The paper's predictor": lambda _: rules.Proportional(trees.predict),
        "Greedy on the probe's curves": lambda _: rules.Greedy(),
        "Two-stage curve fit": lambda _: rules.CurveFit(),
    }


def _options(batches: int, seeds: int) -> Callable[[Callable[..., None]], click.Command]:
    return lambda function: click.command()(
        click.option("--batches", default=batches)(
            click.option("--seeds", default=seeds, help="For each batch.")(seed_option(function))
        )
    )


@_options(batches=24, seeds=2)
def allocation_rules(batches: int, seeds: int, seed: int) -> None:
    """Every rule on the mixed workload, at 100 samples per instance."""
    with Solver(device="cpu") as solver:

        def by_rule(make: Callable[[Batch], Rule], batch: Batch, seed: int) -> Response:
            with _following(make(batch)):
                return _sampled(solver, 1, batch, seed)

        def unprobed(batch: Batch, seed: int) -> Response:
            with mock.patch.object(strategy, "probes_for", return_value=0):
                return _sampled(solver, 1, batch, seed)

        arms: dict[str, Arm] = {
            "Default": partial(_sampled, solver, 1),
            "Default, with no probe": unprobed,
        }
        arms |= {name: partial(by_rule, make) for name, make in _paper_rules(solver, seed).items()}
        trial = Trial(
            solver,
            "mixed",
            arms | _even_arms(partial(_sampled, solver), "Even"),
            batches,
            seeds,
            seed,
        )
    header("Rule", "Gap", "Gain", "Even budget to match")
    for name in ("Even", *arms):
        row(
            name,
            f"{trial.gap(name):.3f}%",
            trial.gain(name, "Even"),
            trial.matching(name, "Even"),
        )


@_options(batches=16, seeds=3)
@click.option(
    "--workload", "chosen", type=click.Choice([*WORKLOADS]), multiple=True, default=[*WORKLOADS]
)
@click.option("--method", type=click.Choice(Method, case_sensitive=False), default=Method.SEARCH)
def allocation(batches: int, seeds: int, seed: int, chosen: Sequence[str], method: Method) -> None:
    """The default, at 100 samples per instance and in the time that an even split takes."""
    header(
        "Workload", "Shared", "Even", "Default", "Gain", "Even budget to match", "Expected / real"
    )
    with Solver(device="cpu") as solver:
        sampled, seconds = partial(_sampled, solver, method=method), [0.0]

        def even(batch: Batch, seed: int) -> Response:
            response = sampled(1, batch, seed, allocation=Allocation.EVEN)
            seconds[0] = response.elapsed
            return response

        def timed(batch: Batch, seed: int, **options: Any) -> Response:
            return solver.solve(batch, time_limit=seconds[0], seed=seed, method=method, **options)

        arms = _even_arms(sampled, "samples")
        arms["samples"], arms["default"] = even, partial(sampled, 1)
        arms["time"], arms["default in time"] = partial(timed, allocation=Allocation.EVEN), timed
        for name in chosen:
            trial = Trial(solver, name, arms, batches, seeds, seed)
            better = min("samples", "time", key=trial.gap)
            for shared, ours, rival, contract in (
                ("samples", "default", "samples", "samples"),
                ("time", "default in time", better, "time"),
            ):
                gaps = (
                    f"{trial.gap(rival):.3f}%" + f" by {rival}" * (shared == "time"),
                    f"{trial.gap(ours):.3f}%",
                )
                matching = trial.matching(ours, "samples")
                row(
                    name,
                    shared,
                    *gaps,
                    trial.gain(ours, rival),
                    matching,
                    trial.calibration(ours, contract),
                )


@click.command()
@seed_option
def allocation_time(seed: int) -> None:
    """The time that predicting and splitting take, on the default budget."""
    spent, rng = [0.0], np.random.default_rng(seed)

    def clocked(owner: type, name: str) -> Any:
        function = getattr(owner, name)

        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            result = function(*arguments)
            spent[0] += time.perf_counter() - started
            return result

        return mock.patch.object(owner, name, call)

    header("Instances", "Stops", "Request", "Allocation's share")
    with (
        Solver(device="cpu") as solver,
        clocked(Learned, "revise"),
        clocked(Ledger, "after_work"),
        clocked(Purse, "of"),
    ):
        for count, stops in ((10, 100), (100, 100), (10_000, 20), (10_000, 100)):
            batch, spent[0] = [*map(Tsp, rng.random((count, stops, 2)))], 0.0
            seconds = [solver.solve(batch).elapsed for _ in range(max(300 // count, 1))]
            row(f"{count:,}", stops, f"{np.mean(seconds):.3f} s", f"{spent[0] / sum(seconds):.2%}")
