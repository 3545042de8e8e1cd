"""Spends a budget on stored costs as the engine would, showing a rule only what it has paid for."""

from collections.abc import Sequence

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.prediction.sample_stats import KEPT_ATTEMPTS, ProbeStats, SampleStats
from apportion_server.allocation.rule import Counts, Rule, whole_round
from apportion_training.audit.costs import Workload
from apportion_training.traces import Trace, round_totals


def blank_stats(workload: Workload, kept: int = KEPT_ATTEMPTS) -> SampleStats:
    return SampleStats.blank(
        np.ones(len(workload)) if workload.stops is None else workload.stops, kept
    )


def replay(rule: Rule, stats: SampleStats, costs: Floats, budget: int) -> SampleStats:
    """Each row of `costs` is revealed from the left. Samples past its end are paid for in vain."""
    while True:
        left = budget - int(stats.samples.sum())
        plan = rule.plan(stats, np.ones(len(costs)), max(left, 1e-3))
        total = left if plan.last else min(round(plan.samples.sum()), left)
        stats = reveal(stats, costs, whole_round(total, plan.samples, stats))
        if plan.last:
            return stats


def reveal(stats: SampleStats, costs: Floats, samples: Counts) -> SampleStats:
    (count, depth), kept = costs.shape, stats.attempts.shape[1]
    first = stats.samples.astype(np.int64)[:, None]
    places = first + np.arange(max(min(samples.max(), depth), 1))
    paid = places < np.minimum(first + samples[:, None], depth)
    seen = np.where(paid, np.take_along_axis(costs, np.minimum(places, depth - 1), axis=1), np.nan)
    attempts = np.full((count, kept), np.nan)
    attempts[:, : seen.shape[1]] = seen[:, :kept]
    with np.errstate(invalid="ignore"):
        mean = np.nansum(seen, axis=1) / paid.sum(axis=1)
    return stats.after(
        samples, np.fmin.reduce(seen, axis=1), ProbeStats(attempts, mean, np.ones(count))
    )


def traces_of(workload: Workload, orderings: int, rng: np.random.Generator) -> Sequence[Trace]:
    """What the engine's traces would be, had it drawn these costs."""
    traces = []
    for _ in range(orderings):
        costs, history = rng.permuted(workload.costs, axis=1), [blank_stats(workload)]
        for samples in np.diff([0, *round_totals(rng, costs.shape[1])]):
            history.append(reveal(history[-1], costs, np.full(len(costs), samples)))
        traces.append(Trace(Method.POLICY, np.arange(len(costs)), history, workload.scale))
    return traces
