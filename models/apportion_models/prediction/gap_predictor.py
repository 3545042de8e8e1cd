"""Predicts how far an answer is from what unlimited time would give, from the work behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from apportion.messages import Method
from apportion.places import Floats

TERMS = 9
FINEST = 1e-4
"""A relative gap below this is as good as none."""
_USUAL_SIZE, _USUAL_SAMPLES = 100, 100  # On which the terms are centred.
_DECAY_BEYOND = 0.35  # Past the samples that were traced, a gap falls with this power of them.
_DOUBT_BEYOND = 0.5  # Past the sizes that were traced, the bound grows with this power of the size.
_DOUBT_OF_BORROWED = 3.0  # Times the bound, for a policy that was never traced.


class Effort(NamedTuple):
    """What was spent on each instance."""

    sizes: Floats
    samples: Floats
    earlier_samples: Floats
    """Before the last round; zero if that was the only one."""
    last_gain: Floats
    """Of the last round, relative to the cost."""

    @classmethod
    def at_once(cls, sizes: Floats, samples: Floats) -> Effort:
        return cls(sizes, samples, *np.zeros((2, len(sizes))))

    def of(self, rows: Any) -> Effort:
        return Effort(*(column[rows] for column in self))


class Gaps(NamedTuple):
    """Relative to the cost."""

    expected: Floats
    likely_max: Floats
    """Nine answers in ten stay under it."""


def terms_of(effort: Effort) -> Floats:
    """[n, TERMS]. The logarithm of the expected gap is linear in them."""
    size = np.log(np.maximum(effort.sizes, 1) / _USUAL_SIZE)
    samples = np.log(np.maximum(effort.samples, 1) / _USUAL_SAMPLES)
    is_unsampled, has_earlier = effort.samples == 0, effort.earlier_samples > 0
    gain = np.log1p(effort.last_gain / FINEST) * has_earlier / 3
    columns = size, size**2, samples, size * samples, is_unsampled, size * is_unsampled
    return np.array([np.ones(len(size)), *columns, has_earlier, gain]).T


@dataclass(frozen=True)
class GapPredictor:
    """Of one problem."""

    means: Mapping[Method, Floats]
    """The weights of the terms."""
    bounds: Mapping[Method, Floats]
    """The logarithm of the bound, as a constant and a slope in that of the expected gap."""
    sizes: tuple[float, float]
    most_samples: float
    """Both are of the traces."""
    doubt: float = 1.0

    @classmethod
    def from_card(cls, card: Mapping[str, Any]) -> GapPredictor:
        """It raises if that part of a bundle's card is damaged."""
        means, bounds = (
            {way: np.array(card[way.name][part], float).reshape(count) for way in Method}
            for part, count in (("mean", TERMS), ("bound", 2))
        )
        limits = least, most, samples = np.array([*card["sizes"], card["most_samples"]], float)
        if (
            not np.isfinite(np.concatenate([*means.values(), *bounds.values(), limits])).all()
            or limits.min() < 1
        ):
            raise ValueError("the gap predictor's numbers are out of range")
        return cls(means, bounds, (least, most), samples)

    def borrowed(self) -> GapPredictor:
        """For a bundle that has none of its own."""
        return replace(self, doubt=_DOUBT_OF_BORROWED)

    def gaps(self, effort: Effort, method: Method) -> Gaps:
        sizes, samples = (
            effort.sizes.clip(*self.sizes),
            np.minimum(effort.samples, self.most_samples),
        )
        logs = terms_of(Effort(sizes, samples, *effort[2:])) @ self.means[method]
        logs -= _DECAY_BEYOND * np.log(np.maximum(effort.samples / self.most_samples, 1))
        (constant, slope), expected = self.bounds[method], np.exp(np.minimum(logs, 0))
        bound = np.maximum(np.exp(constant + slope * np.minimum(logs, 0)) - FINEST, expected)
        return Gaps(
            expected, bound * self.doubt * np.maximum(effort.sizes / sizes, 1) ** _DOUBT_BEYOND
        )
