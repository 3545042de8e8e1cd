"""The data of many instances, held where kernels can work through it without the GIL."""

from collections.abc import Iterable

from apportion_models.jit import brief
from apportion_models.routing.data import ProblemData
from apportion_models.structure import Structure


class DataList(Structure):
    rows: list[ProblemData]

    def __init__(self, first: ProblemData) -> None:
        self.rows = [first]


@brief
def new_list(first: ProblemData) -> DataList:
    return DataList(first)


@brief
def add_row(held: DataList, data: ProblemData) -> None:
    held.rows.append(data)


@brief
def row_of(held: DataList, row: int) -> ProblemData:
    return held.rows[row]


def list_of(rows: Iterable[ProblemData]) -> DataList:
    """There must be one at least."""
    first, *others = rows
    held = new_list(first)
    for data in others:
        add_row(held, data)
    return held
