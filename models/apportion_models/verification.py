"""What every verifier shares: the tolerance of a limit. No kernel may use it."""

from typing import Any

import numpy as np

RELATIVE_TOLERANCE = 1e-9


class BrokenConstraintError(Exception):
    """An answer breaks a constraint of its instance."""


class IncompleteError(BrokenConstraintError):
    """One that more visits could mend."""


def exceeds(total: Any, limit: Any, *terms: Any) -> Any:
    """Whether a sum of `terms` is over a limit: at all if they are whole, else by over 1e-9."""
    over = total > limit
    if not np.any(over) or all((np.floor(each) == each).all() for each in (limit, *terms)):
        return over
    return total > limit * (1 + RELATIVE_TOLERANCE)


def falls_short(total: float, quota: float, *terms: Any) -> bool:
    if total >= quota or all((np.floor(each) == each).all() for each in (quota, *terms)):
        return total < quota
    return total < quota * (1 - RELATIVE_TOLERANCE)


def number(value: float) -> str:
    """Without the last digits of a float64, which hold only the errors of its sums."""
    return f"{value:.15g}"
