"""Quick proofs that missing roads leave no tour."""

import numpy as np

from apportion.instances import Routing, Tsp
from apportion.places import Floats, Matrix
from apportion_models.routing.infeasible import refuse_stops, require_reached


def validate_tsp(instance: Tsp) -> None:
    if isinstance(instance.places, Matrix) and np.isinf(instance.places.values).any():
        require_reached(instance, np.arange(1, len(instance.places)), None)
        _require_two_roads(instance, instance.places.values)


def _require_two_roads(instance: Routing, values: Floats) -> None:
    if len(values) > 2 and not instance.open and not instance.end:
        missing = np.isinf(values) & np.isinf(values.T)
        np.fill_diagonal(missing, True)
        cause = "has roads to only one other stop, which would be visited twice"
        refuse_stops(instance, np.arange(len(values)), (~missing).sum(axis=1) < 2, cause)
