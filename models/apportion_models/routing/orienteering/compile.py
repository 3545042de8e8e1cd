"""An orienteering instance, in the kernels' terms."""

from apportion.instances import Orienteering
from apportion_models.routing.compile import length_limit, padded, selection_constraints, with_end
from apportion_models.routing.constraints import Constraints
from apportion_models.routing.distances import measure_places, ways_home
from apportion_models.routing.layout import Layout
from apportion_models.routing.metric import Metric


def orienteering_constraints(instance: Orienteering, layout: Layout) -> tuple[Metric, Constraints]:
    metric, reach = measure_places(instance.places, layout, padded(instance.max_length))
    prizes = with_end(instance.prizes, layout)
    limit = length_limit(metric, instance.max_length, reach)
    return metric, selection_constraints(prizes, limit, ways_home(metric, len(prizes)))
