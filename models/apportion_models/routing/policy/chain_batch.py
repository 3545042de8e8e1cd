"""What a kernel needs to run many chains in one call, and what comes back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Integers
from apportion_models.budgets import Allowance, Allowances, allowance_at
from apportion_models.control import Control
from apportion_models.declared import jittable
from apportion_models.jit import brief
from apportion_models.problem import Outcomes
from apportion_models.routing.data import ProblemData
from apportion_models.routing.data_list import DataList
from apportion_models.routing.policy.decoder import Policy
from apportion_models.routing.policy.tilt import TiltParams
from apportion_models.routing.solution import PackedSolutions, RouteSolution, unpack_solution


class Encodings(NamedTuple):
    """Those of a block's instances."""

    policy: Policy
    firsts: Integers
    """The row of the policy's arrays at which each instance begins."""


class ChainBatch(NamedTuple):
    """`rows` and `allowances` are those of a whole task. `places` are the ones to run, and `starts`
    has an entry for each of them."""

    encodings: Encodings
    how: TiltParams
    rows: Integers
    allowances: Allowances
    places: Integers
    starts: PackedSolutions


class ChainOutcome(NamedTuple):
    solution: RouteSolution
    rollouts: int
    search_samples: int
    seconds: float
    rollout_costs: list[float]
    searched_costs: list[float]
    """Both are those of a probe's first feasible attempts."""


@jittable
def policy_of(encodings: Encodings, row: int, n: int) -> Policy:
    (edge, message, weights), first = encodings.policy, encodings.firsts[row]
    return Policy(edge[first : first + n], message[first : first + n], weights)


@brief
def chain_arguments(
    held: DataList, batch: ChainBatch, index: int
) -> tuple[ProblemData, Policy, TiltParams, RouteSolution, Allowance, Control]:
    place = batch.places[index]
    data = held.rows[batch.rows[place]]
    policy = policy_of(batch.encodings, batch.rows[place], len(data.graph.scale))
    start = unpack_solution(batch.starts, index)
    return data, policy, batch.how, start, allowance_at(batch.allowances, place), Control()


def record(outcomes: Outcomes, places: list[int], chains: Sequence[ChainOutcome]) -> None:
    solutions, rollouts, search_samples, seconds, _, _ = zip(*chains, strict=True)
    outcomes.rollouts[places], outcomes.search_samples[places] = rollouts, search_samples
    outcomes.seconds[places] = seconds
    for place, solution in zip(places, solutions, strict=True):
        outcomes.solutions[place] = solution
    if seen := outcomes.probe:
        for place, (solution, *_, drawn, searched) in zip(places, chains, strict=True):
            seen.attempts[place, : len(searched or drawn)] = searched or drawn
            seen.rollout[place] = sum(drawn) / len(drawn) if drawn else np.nan
            seen.coverage[place] = len(solution.stops) / len(solution.bias)
