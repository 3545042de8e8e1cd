"""Rollouts: the policy opens sites one by one.

A step's candidates are a few closed sites, drawn at random. Where the number of sites is free, they
must save more than they cost, and the policy may pass. A few passes in a row end the rollout.
"""

import math
from typing import NamedTuple

import numpy as np

from apportion_models.arrays import Key
from apportion_models.facility_location.assignment import (
    Assignment,
    close_all,
    collect,
    is_open,
    open_site,
    total_cost,
)
from apportion_models.facility_location.region import Region, distance_of
from apportion_models.jit import Real, kernel, portable
from apportion_models.ranking.scorer import (
    LIVE,
    Draws,
    Policy,
    Replay,
    Step,
    Tilt,
    choose,
    new_step,
)
from apportion_models.splitmix import below, subkey

PASSES = 4
_GUIDED = 4  # Of a step's candidates, that a tilt draws from the best solution.
_SAVING_PRIOR, _PASS_PRIOR = 8.0, -8.0  # The first is for the step's greatest saving.
_CANDIDATE_STREAM = 2**40  # Sets the draws of candidates apart from those of `choose`.
_TINY = 1e-300


class Scale(NamedTuple):
    """What features are measured in. It comes from a first, rough solution."""

    candidates: int
    """Of a step."""
    sites: float
    cost: float
    """For each open site, as is the next."""
    demand: float
    distance: float
    """The mean."""


@portable
def _observe(region: Region, state: Assignment, scale: Scale, site: Real, live: Real) -> Real:
    """Returns what opening the site would save."""
    saved = served = won = near = wide = spread = relieved = 0.0
    nearest_rival, radius = math.inf, 1.5 * scale.distance
    for index in range(collect(region, state, site)):
        customer, distance = state.found[index], distance_of(region, state.keys[index])
        demand, now = region.demands[customer], state.nearest_distances[customer]
        taken = demand * (distance < now)
        saved, served, won = (
            saved + taken * (now - distance),
            served + taken * distance,
            won + taken,
        )
        near += demand * max(min(now, radius) - distance, 0.0)
        wide += demand * max(min(now, 2 * radius) - distance, 0.0)
        spread += taken * (distance < radius)
        relieved += demand * max(radius - distance, 0.0)
        nearest_rival = min(nearest_rival, now + distance)
    per_cost, per_demand, opening = 1 / scale.cost, 1 / scale.demand, region.opening[site]
    live[0], live[1] = (saved - opening) * per_cost, 3 * opening * per_cost
    live[2], live[3] = 6 * (near - opening) * per_cost - 1, 1.5 * (wide - opening) * per_cost - 2
    live[4], live[5] = 2 * won * per_demand - 2, 3 * spread * per_demand - 2
    live[6] = 2 * served / (won * scale.distance + _TINY) - 2
    live[7] = 4 * near / (relieved + _TINY) - 2
    live[8] = min(nearest_rival / scale.distance, 1e3) - 2.5
    live[9] = 4 * opening / (saved + opening + _TINY) - 1
    live[10] = 4 * wide / (saved + _TINY) - 2
    live[11] = 4 * near / (wide + _TINY) - 1
    return saved - opening


@portable
def _list_candidates(
    region: Region, state: Assignment, scale: Scale, tilt: Tilt, key: Real, step: Step
) -> int:
    """Returns how many there are. The last may be the pass, whose item is m."""
    opened, count, most = state.opened[0], 0, -math.inf
    may_pass, savings = (
        region.site_count == 0 and opened > 0,
        state.losses,
    )  # A rollout needs no losses.
    for draw in range(scale.candidates):
        site = state.sites[opened + below(key, draw, len(state.sites) - opened)]
        if tilt.strength and draw < _GUIDED:
            start = below(key, draw, len(tilt.guide))
            for tried in range(min(len(tilt.guide), 64)):  # The next one that is still closed.
                guided = tilt.guide[(start + tried) % len(tilt.guide)]
                if not is_open(state, guided):
                    site = guided
                    break
        is_new = True
        for other in step.candidates[:count]:
            is_new &= other != site
        if is_new:
            savings[site] = _observe(region, state, scale, site, step.live[count * LIVE :])
            step.candidates[count], most = site, max(most, savings[site])
            count += savings[site] > 0 or not may_pass
    for c in range(count + may_pass):
        live, is_pass = step.live[c * LIVE :], c == count
        if is_pass:
            step.candidates[c], step.priors[c], lag = len(state.sites), _PASS_PRIOR, 0.0
            step.biases[c] = tilt.strength / 2
            for f in range(LIVE):
                live[f] = 0
        else:
            site = step.candidates[c]
            lag = max((savings[site] - most) / (abs(most) + _TINY), -2.0)
            step.priors[c] = _SAVING_PRIOR * lag
            step.biases[c] = tilt.strength * tilt.values[site] if tilt.strength else 0.0
        live[12], live[13] = 4 * lag, 4 * opened / scale.sites - 2
        live[14], live[15] = max(min(most / scale.cost, 1e3), -1e3), 2 / (1 + opened)
    return count + may_pass


@portable
def roll_out_row(
    region: Region,
    scale: Scale,
    policy: Policy,
    tilt: Tilt,
    key: Real,
    draws: Draws,
    row: int,
    replay: Replay,
    state: Assignment,
    step: Step,
) -> None:
    close_all(region, state)
    m, key, passes, number = len(state.sites), subkey(key, row), 0, _CANDIDATE_STREAM
    required = 0
    while state.opened[0] < (region.site_count or m):
        while required < m and not region.required[required]:
            required += 1
        if required < m:
            site, required = np.uint32(required), required + 1
        elif passes < PASSES:
            count = _list_candidates(region, state, scale, tilt, subkey(key, number), step)
            pick = choose(policy, step, count, key, draws, row, replay) if count > 1 else 0
            site, number = step.candidates[pick], number + 1
        else:
            break
        passes = passes + 1 if site == m else 0
        if site < m:
            draws.choices[row, state.opened[0]], draws.values[row, site] = site, 1
            open_site(region, state, site)
    draws.sizes[row], draws.costs[row] = state.opened[0], total_cost(region, state)


@kernel
def roll_out(
    region: Region,
    scale: Scale,
    policy: Policy,
    tilt: Tilt,
    key: Key,
    draws: Draws,
    replay: Replay,
    state: Assignment,
) -> None:
    step = new_step()
    for row in range(len(draws.costs)):
        roll_out_row(region, scale, policy, tilt, key, draws, row, replay, state, step)
