"""Checks an orienteering instance, and looks for quick proofs that it has no solution."""

import math

from apportion.instances import Orienteering
from apportion_models.routing.infeasible import require_stops_reached
from apportion_models.validation import require_number


def validate_orienteering(instance: Orienteering) -> None:
    require_number("max_length", instance.max_length, math.inf)
    require_stops_reached(instance, instance.max_length)
