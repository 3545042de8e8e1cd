"""The tolerance of a time window, which the verifiers and the kernels' inputs share. It is of the
time since the latest start of any window, so it does not depend on where the clock starts."""

from typing import Any

import numpy as np

from apportion.places import Floats
from apportion_models.verification import RELATIVE_TOLERANCE

_CLOCK_ROUNDING = 64  # Steps of a float64 by which a time may be off: 15 microseconds in Unix time.
_LATEST = 1e119  # Stands in for no limit.
KERNELS_SHARE = 0.5
"""Of the tolerance, so that the order of a sum cannot carry a route past the whole."""


def leeway(starts: Floats, closes: Any) -> Any:
    """`starts` ascend from 0."""
    finite = np.minimum(closes, _LATEST)
    since = finite - starts[starts.searchsorted(finite, "right") - 1]
    return RELATIVE_TOLERANCE * since + _CLOCK_ROUNDING * np.spacing(finite)
