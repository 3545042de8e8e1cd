"""Many chains in one set of arrays, and the share of their work that one GPU thread does."""

from typing import NamedTuple

from apportion_models.jit import Array, Real, portable, whole
from apportion_models.routing.gpu.packed_data import PackedData, data_of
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


class Batch(NamedTuple):
    data: PackedData
    policy: Policy  # for all the stops, end to end
    tilt: Tilt  # the same; `record` has an entry for each chain
    how: TiltParams
    first_stops: Array  # int64 [chains + 1]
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
def _stops_of(batch: Batch, c: Real) -> tuple[Real, Real]:
    return batch.first_stops[c], batch.first_stops[c + 1]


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
