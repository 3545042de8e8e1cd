"""The sizes and odds of the search's moves."""

from typing import NamedTuple


class MoveParams(NamedTuple):
    strings: int = 3
    """A ruin takes up to this many strings,"""
    longest: int = 6
    """each of up to this many stops."""
    beside: int = 4
    """A stop is tried on both sides of this many neighbours."""
    beside_full: int = 3
    """And of this many whose vehicles it would overload."""
    far_routes: int = 12
    """The routes that are tried for an order that fits nowhere nearby."""
    far_legs: float = 5.0
    """That is, for less than this many usual legs."""
    pair_routes: int = 2
    """The neighbours' routes that a pair is tried on, beside the ruined ones."""
    blinks: int = 48
    """One of this many neighbours is overlooked, so that a repair is not always the same."""
    added: int = 12
    """The most draws of a nearby order that is left out, to try beside those that were removed."""
    greed: float = 0.7
    """A move overvalues optional orders by up to this, to reach a group of them."""
    reconnect: float = 0.15
    """The share of the moves that begin by joining two neighbours,"""
    new_route: float = 0.008
    """that start a route,"""
    change_vehicle: float = 0.15
    """that give a route to another kind of vehicle,"""
    empty_route: float = 0.005
    """and that empty a route."""
    longest_emptied: int = 30
    """In stops."""
    exchange: float = 0.3
    """The share that takes over routes of another plan instead, where there is one,"""
    exchanged_routes: int = 6
    """up to this many."""
    reconnect_legs: float = 1.0
    """By how many usual legs that joining may lengthen the routes."""


UNTIMED = MoveParams()
TIMED = MoveParams(strings=4, longest=7, beside=6, far_routes=3)
RELOADED = TIMED._replace(longest=5, reconnect=0.05)
PAIRED = TIMED._replace(longest=3, pair_routes=1, reconnect=0.3)
THOROUGH = MoveParams(beside=24, pair_routes=8, far_legs=1.0, far_routes=64, blinks=2**20)
"""For an order that is inserted only once."""
