"""Makes a result of a verified answer: labels, and why stops were skipped."""

import math
from dataclasses import replace

import numpy as np

from apportion.instances import Orienteering, Routing
from apportion.messages import Reason, Result, Skipped, Status
from apportion.places import Matrix
from apportion_models.reach import ruled_out
from apportion_models.verify import Answer, exceeds


def report(instance: Routing, answer: Answer) -> Result:
    routes, skipped = answer.routes, _skipped(instance, answer) if len(answer.unvisited) else ()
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


def _skipped(instance: Routing, answer: Answer) -> tuple[Skipped, ...]:
    stops, limit, usual = answer.unvisited, math.inf, Reason.NOT_WORTH_IT
    if isinstance(instance, Orienteering):
        limit, usual = instance.max_length, Reason.NO_ROOM
    elif not isinstance(instance.places, Matrix):
        return (Skipped(usual, tuple(stops.tolist())),)
    far = ruled_out(
        instance,
        stops,
        lambda out, back: np.isinf(out + back) | exceeds(out + back, limit, out, back),
        proof=False,
    )
    groups = (Reason.UNREACHABLE, stops[far]), (usual, stops[~far])
    return tuple(Skipped(reason, tuple(some.tolist())) for reason, some in groups if len(some))
