"""How thoroughly instances are compiled under a time limit."""

from typing import NamedTuple

from apportion_models.routing.held_karp import ROUNDS
from apportion_models.routing.search.descent import PARAMS as DESCENT


class TierParams(NamedTuple):
    """Where each tier begins to return more than the one below it. Times are shares of what a whole
    compilation takes."""

    for_encoder: float = 2.5
    """From here on the encoder runs."""
    for_graph: float = 0.35
    """From here on there is a graph, on which a nearest-neighbour rule stands in for the policy.
    With less time, a constructed solution descends without one."""
    for_large_graph: float = 0.22
    """The same, for an instance that is too large for that descent."""
    most_for_encoder: float = 0.85
    """Of all the time that there is. A large instance that is not encoded by then goes without."""
    ascent_rounds: float = 6
    """Of the Held-Karp ascent, for each further share."""
    descent_rounds: int = 0
    """The most, of a constructed solution."""


class Tier(NamedTuple):
    ascent_rounds: int
    """Zero for no graph."""
    descent_rounds: int
    has_policy: bool
    share: float
    """Of a whole compilation's time."""


WHOLE = Tier(ROUNDS, 0, True, 1.0)
# Shares, as measured at 100 stops.
_CONSTRUCTION, _DESCENT_ROUND, _GRAPH, _ASCENT = 0.11, 0.04, 0.15, 0.28


def tier_for(params: TierParams, time: float, stops: int) -> Tier:
    if time >= params.for_encoder:
        return WHOLE
    if stops > DESCENT.most_stops:
        params = params._replace(for_graph=params.for_large_graph, descent_rounds=0)
    descents = int(min(max(time - _CONSTRUCTION, 0) / _DESCENT_ROUND + 0.5, params.descent_rounds))
    share = _CONSTRUCTION + descents * _DESCENT_ROUND
    if time < params.for_graph:
        return Tier(0, descents, False, share)
    rounds = 1 + round(min(params.ascent_rounds * (time - params.for_graph), ROUNDS - 1))
    return Tier(rounds, descents, False, share + _GRAPH + _ASCENT * rounds / ROUNDS)
