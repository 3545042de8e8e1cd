"""Makes a result of a verified answer: labels, and why stops were skipped."""

import math
from dataclasses import replace

import numpy as np

from apportion.instances import Routing
from apportion.messages import Reason, Result, Skipped, Status
from apportion.places import Matrix
from apportion_models.routing.legs import Stops
from apportion_models.routing.reach import ruled_out
from apportion_models.routing.verify import Answer
from apportion_models.verification import exceeds


def report(instance: Routing, answer: Answer, skipped: tuple[Skipped, ...]) -> Result:
    routes = answer.routes
    if labels := instance.stop_ids:
        routes = tuple(replace(r, stop_ids=tuple(labels[s] for s in r.stops)) for r in routes)
        skipped = tuple(replace(r, stop_ids=tuple(labels[s] for s in r.stops)) for r in skipped)
    return Result(
        instance.id,
        Status.SOLVED,
        objective=answer.objective,
        routes=routes,
        skipped=skipped,
        reserve_stops=answer.reserve,
    )


def why_skipped(
    instance: Routing, stops: Stops, usual: Reason, limit: float = math.inf
) -> tuple[Skipped, ...]:
    """Those that are not unreachable, within `limit`, have the `usual` reason."""
    if limit == math.inf and not isinstance(instance.places, Matrix):
        return (Skipped(usual, tuple(stops.tolist())),)
    far = ruled_out(
        instance,
        stops,
        lambda out, back: np.isinf(out + back) | exceeds(out + back, limit, out, back),
        proof=False,
    )
    groups = (Reason.UNREACHABLE, stops[far]), (usual, stops[~far])
    return tuple(Skipped(reason, tuple(some.tolist())) for reason, some in groups if len(some))
