"""The models of many instances, held where kernels can work through them without the GIL."""

from apportion_models.jit import brief, kernel
from apportion_models.routing.fleet.model import FleetModel
from apportion_models.routing.fleet.plan.state import Plan
from apportion_models.structure import Structure


class ModelList(Structure):
    rows: list[FleetModel]

    def __init__(self, first: FleetModel) -> None:
        self.rows = [first]


@brief
def new_models(first: FleetModel) -> ModelList:
    return ModelList(first)


@brief
def add_model(models: ModelList, model: FleetModel) -> None:
    models.rows.append(model)


@brief
def model_in(models: ModelList) -> FleetModel:
    """The first."""
    return models.rows[0]


@kernel
def new_plan(models: ModelList, row: int) -> Plan:
    """It has to be loaded before any other use."""
    return Plan(models.rows[row])
