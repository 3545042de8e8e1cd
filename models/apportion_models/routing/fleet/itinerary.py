"""A plan as plain data: one array of steps, route after route. A step packs what happens, to which
kind of vehicle, stop, place or break, and one detail."""

import numpy as np

from apportion_models.declared import inlined

START, STOP, RELOAD, BREAK = range(4)
"""A stop's detail is which of its windows. A break's is whether it is taken at the next place."""
_WHAT, _NUMBER = 30, 8  # Shifts.
_DETAILS, _NUMBERS = 2**_NUMBER, 2 ** (_WHAT - _NUMBER)


@inlined
def packed(what: int, number: int, detail: int) -> int:
    return what << _WHAT | number << _NUMBER | detail


@inlined
def unpacked(step: int) -> tuple[int, int, int]:
    """It also takes an array."""
    return step >> _WHAT, (step >> _NUMBER) % _NUMBERS, step % _DETAILS


NO_STEPS = np.empty(0, np.uint32)
