"""What a route must do and what it costs, for every routing problem."""

from typing import NamedTuple

from apportion_models.kernels.jit import Array, Real


class Rules(NamedTuple):
    """TSP: visit every stop; the cost is the length.

    Orienteering: leave the depot and return within `limit`; the cost is minus the prize collected.
    """

    visit_all: bool
    limit: Real  # on the route's length, tolerance included; infinity for none
    prizes: Array  # real [n]
    worth: Array  # float32 [n], the prizes over their mean; ones where all stops are visited
    home: Array  # real [n], the shortest way from each stop to the depot; zeros without a limit
