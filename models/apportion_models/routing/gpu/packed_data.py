"""The data of many instances in a few arrays, since a launch costs the host time for each array.

All real numbers are float32. Arrays of one type and of like width share a pool, in which rows are
padded to one width.
"""

from itertools import count, islice
from typing import Any, NamedTuple

from apportion_models.jit import Array, Real, portable
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.data import ProblemData
from apportion_models.routing.held_karp import Ascent
from apportion_models.routing.metric import Metric
from apportion_models.routing.neighbours import Graph


class PackedData(NamedTuple):
    """Each field of an instance has two columns in the first two arrays. A number is in the first
    of them. For an array, `integers` has its first and last row in its pool."""

    integers: Array  # int64 [instances, columns]
    reals: Array  # float32 [instances, columns]
    flags: Array
    indices: Array
    vectors: Array
    index_tables: Array
    narrow_tables: Array
    wide_tables: Array
    matrices: Array


_columns: Any = count(0, 2)
_PARTS: Any = Metric, Graph, Constraints, Ascent
_M, _G, _C, _A = (part(*islice(_columns, len(part._fields))) for part in _PARTS)
"""Each field's first column."""


@portable
def _own(pool: Array, integers: Array, column: Any) -> tuple[Array]:
    """In a tuple, because a step that allocates nothing may not return a bare view."""
    return (pool[integers[column] : integers[column + 1]],)


@portable
def data_of(packed: PackedData, instance: Real) -> ProblemData:
    _, _, flags, indices, vectors, index_tables, narrow, wide, matrices = packed
    ints, reals = packed.integers[instance], packed.reals[instance]
    metric = Metric(
        ints[_M.kind],
        _own(narrow, ints, _M.coordinates)[0],
        _own(matrices, ints, _M.matrix)[0],
        reals[_M.diameter],
        reals[_M.no_road],
        ints[_M.symmetric] != 0,
        ints[_M.end],
        _own(vectors, ints, _M.to_end)[0],
    )
    graph = Graph(
        _own(index_tables, ints, _G.neighbours)[0],
        _own(wide, ints, _G.lengths)[0],
        _own(vectors, ints, _G.scale)[0],
        _own(narrow, ints, _G.projection)[0],
    )
    constraints = Constraints(
        ints[_C.kind],
        ints[_C.visit_all] != 0,
        reals[_C.max_length],
        reals[_C.infeasible_cost],
        _own(vectors, ints, _C.return_lengths)[0],
        ints[_C.end_stop],
        _own(vectors, ints, _C.rewards)[0],
        _own(vectors, ints, _C.relative_prizes)[0],
        reals[_C.skipping_cost],
        _own(vectors, ints, _C.loads)[0],
        reals[_C.per_load],
        reals[_C.capacity],
        reals[_C.quota],
        _own(vectors, ints, _C.variances)[0],
        ints[_C.vehicles],
        reals[_C.spare_capacity],
        _own(narrow, ints, _C.times)[0],
        _own(flags, ints, _C.required)[0],
        ints[_C.required_count],
        _own(indices, ints, _C.required_tour)[0],
        _own(vectors, ints, _C.required_lengths)[0],
        _own(indices, ints, _C.seed_order)[0],
    )
    ascent = Ascent(
        _own(vectors, ints, _A.multiplier)[0],
        _own(wide, ints, _A.usage)[0],
        _own(vectors, ints, _A.visits)[0],
        reals[_A.price],
    )
    return ProblemData(metric, graph, constraints, ascent)
