"""The published rules of allocation beside the default, all in the engine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np

from apportion import Request, Response, Tsp
from apportion.places import Floats
from apportion_models.prediction.sample_stats import SampleStats
from apportion_models.registry import size_of
from apportion_server import Solver
from apportion_server.allocation.rule import Round, Rule
from apportion_server.engine import strategy
from apportion_server.engine.budget import Budget
from apportion_server.engine.jobs import Jobs
from apportion_server.engine.rounds import Resources, RoundLoop
from apportion_training.audit import rules
from benchmarks.allocation import workloads
from benchmarks.allocation.trial import SAMPLES, Arm, Trial, by_samples, even_arms, trial_command
from benchmarks.allocation.workloads import Batch
from benchmarks.common import header, row


@contextmanager
def _following(rule: Rule) -> Iterator[None]:
    def spend(jobs: Jobs, request: Request, resources: Resources, deadline: float) -> None:
        budget = Budget.of(jobs, request, deadline, resources.executor.workers, resources.paces)
        RoundLoop(jobs, request, resources, budget).follow(rule)

    with mock.patch.object(strategy, "spend", spend):
        yield


class _Recorder:
    """Probes as the paper does, and notes what a thousand samples then gain."""

    def __init__(self) -> None:
        self.features: list[Floats] = []
        self.gains: list[Floats] = []

    def plan(self, stats: SampleStats, prices: Floats, left: float) -> Round:
        if stats.rounds == 1:
            self.features.append(rules.features_of(stats))
        if stats.rounds == 2:
            self.gains.append(stats.last_gain / stats.scale)
        probe = rules.PROBE_SHARE * SAMPLES
        return Round(prices * (left / len(prices) if stats.rounds else probe), stats.rounds == 2)


def _stops(batch: Batch) -> Floats:
    return np.array([size_of(each) for each in batch], float)


def _paper_rules(solver: Solver, seed: int) -> dict[str, Callable[[Batch], Rule]]:
    with _following(recorder := _Recorder()):
        for number in range(8):
            by_samples(solver, 10, workloads.mixed(np.random.default_rng([seed, 1, number])), seed)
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


@trial_command(batches=24, seeds=2)
def allocation_rules(batches: int, seeds: int, seed: int) -> None:
    """Every rule on the mixed workload, at 100 samples per instance."""
    with Solver(device="cpu") as solver:

        def by_rule(make: Callable[[Batch], Rule], batch: Batch, seed: int) -> Response:
            with _following(make(batch)):
                return by_samples(solver, 1, batch, seed)

        def unprobed(batch: Batch, seed: int) -> Response:
            with mock.patch.object(strategy, "probes_for", return_value=0):
                return by_samples(solver, 1, batch, seed)

        arms: dict[str, Arm] = {
            "Default": partial(by_samples, solver, 1),
            "Default, with no probe": unprobed,
        }
        arms |= {name: partial(by_rule, make) for name, make in _paper_rules(solver, seed).items()}
        trial = Trial(
            solver,
            "mixed",
            arms | even_arms(partial(by_samples, solver), "Even"),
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
