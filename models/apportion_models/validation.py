"""Checks of an instance's numbers that any problem can use."""

import math
from collections.abc import Callable, Sequence

from apportion.instances import Instance
from apportion.messages import Result, Status
from apportion.places import Floats
from apportion_models.verification import number

LARGEST = 1e100  # Squares and sums of such numbers are still finite.
MAX_SIZE = 200_000
"""The most stops or items of an instance."""


class RejectedError(Exception):
    """An instance is malformed, or has no solution. The message names the field or the stop."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


def rejections[I: Instance](
    check: Callable[[I], None], instances: Sequence[I]
) -> list[Result | None]:
    """For `Problem.validate`, from a check of one instance."""
    results: list[Result | None] = [None] * len(instances)
    for row, instance in enumerate(instances):
        try:
            require_weight(instance.weight)
            check(instance)
        except RejectedError as error:
            results[row] = Result(instance.id, error.status, str(error))
    return results


def infeasible(message: str) -> RejectedError:
    return RejectedError(Status.INFEASIBLE, message)


def require_weight(weight: float) -> None:
    if not 1 / LARGEST <= weight <= LARGEST:
        raise invalid(f"weight is {weight:g}; it must be from {1 / LARGEST:g} to {LARGEST:g}")


def invalid(message: str) -> RejectedError:
    return RejectedError(Status.INVALID, message)


def require_number(field: str, value: float, high: float = LARGEST) -> None:
    if not (0 <= value <= high and math.isfinite(value)):
        span = "finite and at least 0" if high == math.inf else f"from 0 to {high:g}"
        raise invalid(f"{field} is {number(value)}; it must be {span}")


def require_range(field: str, values: Floats, low: float, high: float) -> None:
    good = (values >= low) & (values <= high)
    if not good.all():
        stop = good.argmin()
        raise invalid(
            f"{field}[{stop}] is {number(values[stop])}; it must be from {low:g} to {high:g}"
        )
