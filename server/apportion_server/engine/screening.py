"""Settles the instances that need no samples: those that are rejected, and those solved exactly."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from apportion.instances import Malformed
from apportion.messages import Request, Result, Status, StopReason
from apportion.places import Floats
from apportion_models.control import Control
from apportion_models.problem import Exact
from apportion_models.registry import estimate
from apportion_server.engine.blocks import Block, form_blocks
from apportion_server.engine.context import RequestContext
from apportion_server.engine.jobs import Jobs
from apportion_server.engine.quality import state_exact_gaps


@dataclass(frozen=True)
class WrapUpParams:
    """Seconds kept back from a deadline, since work that is cut off still has to give answers."""

    fixed: float = 0.015
    per_instance: float = 3e-4
    per_stop: float = 4e-6


WRAP_UP = WrapUpParams()


def seconds_to_wrap_up(sizes: Floats) -> float:
    return WRAP_UP.fixed + WRAP_UP.per_instance * len(sizes) + WRAP_UP.per_stop * float(sizes.sum())


class Screened(NamedTuple):
    results: list[Result | None]
    """For each of the request's instances; None for those that are jobs."""
    jobs: Jobs
    cut_by: StopReason | None
    """What ended an exact method early."""


def screen(request: Request, context: RequestContext, limit: float) -> Screened:
    """An exact method gets an even share of a time limit. A deadline is not shared out, so that one
    which is met changes no answer."""
    results = [
        Result(each.id, Status.INVALID, each.message) if isinstance(each, Malformed) else None
        for each in request.instances
    ]
    indices = np.array([i for i, result in enumerate(results) if result is None], np.int64)
    instances = [request.instances[index] for index in indices.tolist()]
    kinds, estimates = estimate(instances, request.method)
    left, wrap_up, cut_by = len(instances), seconds_to_wrap_up(estimates.sizes), None
    for block, rows in form_blocks(instances, kinds, estimates):
        context.pause()
        now, cut_off = time.monotonic(), context.deadline - wrap_up
        share_ends = now + (limit - now) * np.arange(1, len(rows) + 1) / left
        stop_at = np.minimum(share_ends, now if context.is_stopped else cut_off)
        settled, was_stopped = _settle(block, request, stop_at, context)
        for index, result in zip(indices[rows].tolist(), settled, strict=True):
            results[index] = result
        if was_stopped:
            by_clock = StopReason.TIME_LIMIT if share_ends[0] < cut_off else StopReason.DEADLINE
            cut_by = context.reason or by_clock
        left -= len(rows)
        wrap_up -= seconds_to_wrap_up(block.estimates.sizes) - WRAP_UP.fixed
    rows = np.flatnonzero([results[index] is None for index in indices.tolist()])
    sampled = [instances[row] for row in rows.tolist()]
    return Screened(
        results, Jobs.of(indices[rows], sampled, kinds[rows], estimates.of(rows)), cut_by
    )


def _settle(
    block: Block, request: Request, stop_at: Floats, control: Control
) -> tuple[list[Result | None], bool]:
    """Also whether an exact method was ended early."""
    results = block.problem.validate(block.instances)
    rows = [row for row, result in enumerate(results) if result is None]
    valid = [block.instances[row] for row in rows]
    if request.validate_only:
        found: list[Exact | None] = [*map(Exact, block.problem.validated(valid))]
    else:
        found = block.problem.solve_exactly(valid, request.method, stop_at[rows], control)
    for row, exact in zip(rows, found, strict=True):
        results[row] = exact.result if exact else None
    state_exact_gaps([exact.result for exact in found if exact])
    return results, any(exact and exact.was_stopped for exact in found)
