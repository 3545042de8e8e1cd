"""Spends a budget on stored costs as the engine would, showing a rule only what it has paid for."""

from collections.abc import Sequence

import numpy as np

from apportion.messages import Method
from apportion.places import Floats
from apportion_models.ledger import KEPT, Ledger
from apportion_server.allocator import Counts, Rule, whole_round
from apportion_training.audit.costs import Workload
from apportion_training.traces import Trace, round_totals


def blank_ledger(workload: Workload, kept: int = KEPT) -> Ledger:
    return Ledger.blank(np.ones(len(workload)) if workload.stops is None else workload.stops, kept)


def replay(rule: Rule, ledger: Ledger, costs: Floats, budget: int) -> Ledger:
    """Each row of `costs` is revealed from the left. Samples past its end are paid for in vain."""
    while True:
        left = budget - int(ledger.samples.sum())
        plan = rule.plan(ledger, np.ones(len(costs)), max(left, 1e-3))
        total = left if plan.last else min(round(plan.samples.sum()), left)
        ledger = reveal(ledger, costs, whole_round(total, plan.samples, ledger))
        if plan.last:
            return ledger


def reveal(ledger: Ledger, costs: Floats, samples: Counts) -> Ledger:
    (count, depth), kept = costs.shape, ledger.attempts.shape[1]
    first = ledger.samples.astype(np.int64)[:, None]
    places = first + np.arange(max(min(samples.max(), depth), 1))
    paid = places < np.minimum(first + samples[:, None], depth)
    seen = np.where(paid, np.take_along_axis(costs, np.minimum(places, depth - 1), axis=1), np.nan)
    attempts = np.full((count, kept), np.nan)
    attempts[:, : seen.shape[1]] = seen[:, :kept]
    with np.errstate(invalid="ignore"):
        mean = np.nansum(seen, axis=1) / paid.sum(axis=1)
    return ledger.after(samples, np.fmin.reduce(seen, axis=1), attempts, mean, np.ones(count))


def traces_of(workload: Workload, orderings: int, rng: np.random.Generator) -> Sequence[Trace]:
    """What the engine's traces would be, had it drawn these costs."""
    traces = []
    for _ in range(orderings):
        costs, ledgers = rng.permuted(workload.costs, axis=1), [blank_ledger(workload)]
        for samples in np.diff([0, *round_totals(rng, costs.shape[1])]):
            ledgers.append(reveal(ledgers[-1], costs, np.full(len(costs), samples)))
        traces.append(Trace(Method.POLICY, np.arange(len(costs)), ledgers, workload.scale))
    return traces
