"""Many chains in one set of arrays, and the share of their work that one GPU thread does.

A batch has the types that one chain has. Each number becomes an array with an entry for each chain,
and each array becomes `Ragged`. All real numbers are float32.
"""

from typing import Any, NamedTuple

from apportion_models.jit import Array, Real, portable, whole
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.held_karp import Ascent
from apportion_models.routing.metric import Metric
from apportion_models.routing.neighbours import Graph
from apportion_models.routing.policy.candidates import RolloutMemory
from apportion_models.routing.policy.decoder import Policy, Scores
from apportion_models.routing.policy.rollout import Rollouts, rollout
from apportion_models.routing.policy.tilt import (
    Tilt,
    TiltParams,
    group_bounds,
    refresh,
    update_bias,
    weigh_group,
)
from apportion_models.splitmix import subkey


class Ragged(NamedTuple):
    """Chain c has the rows from `starts[c]` up to `starts[c + 1]`. Rows are padded to one width."""

    rows: Array
    starts: Array


class Batch(NamedTuple):
    data: Any  # a ProblemData, as above
    policy: Policy  # for all the stops, end to end
    tilt: Tilt  # the same; `record` has an entry for each chain
    how: TiltParams
    chain_of_stop: Array  # int32


class Draw(NamedTuple):
    """One draw of each chain. Rows of `out` are grouped by chain."""

    keys: Array  # uint64 [chains]
    starts: Array  # int64 [chains + 1], each one's first row
    groups: Array  # int64 [chains], between which the tilt moves
    chain_of_row: Array  # int32 [rows]
    out: Rollouts
    pulls: Array  # float32 [rows]


@portable
def _own(ragged: Ragged, c: Real) -> tuple[Array]:
    """In a tuple, because a step that allocates nothing may not return a bare view."""
    return (ragged.rows[ragged.starts[c] : ragged.starts[c + 1]],)


@portable
def data_of(batch_data: Any, c: Real) -> ProblemData:
    m, g, r, a = batch_data
    metric = Metric(
        m.kind[c],
        _own(m.coordinates, c)[0],
        _own(m.matrix, c)[0],
        m.diameter[c],
        m.no_road[c],
        m.symmetric[c],
        m.end[c],
        _own(m.to_end, c)[0],
    )
    graph = Graph(
        _own(g.neighbours, c)[0],
        _own(g.lengths, c)[0],
        _own(g.scale, c)[0],
        _own(g.projection, c)[0],
    )
    constraints = Constraints(
        r.kind[c],
        r.visit_all[c],
        r.max_length[c],
        r.infeasible_cost[c],
        _own(r.return_lengths, c)[0],
        r.end_stop[c],
        _own(r.rewards, c)[0],
        _own(r.relative_prizes, c)[0],
        r.skipping_cost[c],
        _own(r.loads, c)[0],
        r.per_load[c],
        r.capacity[c],
        r.quota[c],
        _own(r.variances, c)[0],
        r.vehicles[c],
        r.spare_capacity[c],
        _own(r.times, c)[0],
        _own(r.required, c)[0],
        r.required_count[c],
        _own(r.required_tour, c)[0],
        _own(r.required_lengths, c)[0],
        _own(r.seed_order, c)[0],
    )
    ascent = Ascent(_own(a.multiplier, c)[0], _own(a.usage, c)[0], _own(a.visits, c)[0], a.price[c])
    return ProblemData(metric, graph, constraints, ascent)


@portable
def _stops_of(batch: Batch, c: Real) -> tuple[int, int]:
    starts = batch.data.graph.scale.starts
    return starts[c], starts[c + 1]


@portable
def _tilt_of(batch: Batch, c: Real) -> Tilt:
    (first, last), (bias, odds, guide, record) = _stops_of(batch, c), batch.tilt
    return Tilt(bias[first:last], odds[first:last], guide[first:last], record[c : c + 1])


@portable
def _rows_of(draw: Draw, c: Real, group: int) -> tuple[int, int]:
    """None, if the chain has fewer groups."""
    start: Real = draw.starts[c]
    count: Real = draw.starts[c + 1] - start
    first, last = group_bounds(count, whole(draw.groups[c]), group)
    return start + min(first, count), start + min(last, count)


@portable
def draw_row(batch: Batch, draw: Draw, row: Real, memory: RolloutMemory, scores: Scores) -> None:
    """`memory` is for the most stops of any chain."""
    c = draw.chain_of_row[row]
    (first, last), (edge, message, weights) = _stops_of(batch, c), batch.policy
    unvisited, order, place, candidates, slots, lengths = memory
    n = last - first
    memory = RolloutMemory(unvisited[:n], order[:n], place[:n], candidates, slots, lengths)
    policy, key = Policy(edge[first:last], message[first:last], weights), draw.keys[c]
    data, odds = data_of(batch.data, c), batch.tilt.odds[first:last]
    rollout(data, policy, odds, memory, scores, subkey(key, row - draw.starts[c]), draw.out, row)


@portable
def weigh_chain_group(batch: Batch, draw: Draw, group: int, c: Real) -> None:
    first, last = _rows_of(draw, c, group)
    if first < last:
        weigh_group(batch.how, _tilt_of(batch, c), draw.out, first, last, draw.pulls)


@portable
def update_stop_bias(batch: Batch, draw: Draw, group: int, stop: Real) -> None:
    c = batch.chain_of_stop[stop]
    (first, last), i = _rows_of(draw, c, group), stop - _stops_of(batch, c)[0]
    if first < last:
        data, tilt = data_of(batch.data, c), _tilt_of(batch, c)
        update_bias(data, batch.how, tilt, draw.out.exits[first:last], draw.pulls[first:last], i)
        refresh(tilt, i)
