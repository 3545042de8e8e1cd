"""A workload as stored costs: many independent samples of each instance."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from apportion.formats.text import FileError
from apportion.places import Floats
from apportion_models.jit import Array

_FEWEST_COSTS, _MOST_COSTS = 100, 20_000  # Of an instance.


@dataclass(frozen=True)
class Workload:
    costs: Floats  # [instances, samples]; lower is better
    references: Floats
    """The best costs known, from which gaps are measured. No charged rule sees them."""
    shifted: Array | None = None
    """Whether an instance is labelled as unlike the policy's training. Only one rule sees it."""
    stops: Floats | None = None

    def __len__(self) -> int:
        return len(self.costs)

    @property
    def scale(self) -> Floats:
        return np.where(self.references, np.abs(self.references), 1.0)

    def gaps(self, costs: Floats) -> Floats:
        """In percent. The first axis is by instance."""
        return np.asarray(100 * (costs.T - self.references) / self.scale).T

    def where(self, rows: Array) -> Workload:
        shifted, stops = (
            each if each is None else each[rows] for each in (self.shifted, self.stops)
        )
        return Workload(self.costs[rows], self.references[rows], shifted, stops)


def read_costs(path: Path, samples: int) -> Workload:
    """`costs` [instances, samples], and optionally `reference` and `sigma` [instances]."""
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            names = [name for name in ("costs", "reference", "sigma") if name in file]
            arrays = {name: file[name].astype(np.float64, casting="same_kind") for name in names}
    except OSError as error:
        raise FileError(path, None, error.strerror or str(error)) from None
    except (ValueError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise FileError(path, None, f"not an .npz file of numbers: {error}") from None
    if cause := _fault(arrays, depth_for(samples, 2)):
        raise FileError(path, None, cause)
    costs, sigma = arrays["costs"], arrays.get("sigma")
    references = arrays.get("reference", costs.min(axis=1))
    return Workload(costs, references, None if sigma is None else sigma > 0)


def depth_for(samples: int, multiple: int) -> int:
    """Half of the costs decide the signal-free split and half score it, so the least is twice."""
    return max(multiple * samples, _FEWEST_COSTS)


def _fault(arrays: Mapping[str, Floats], fewest: int) -> str | None:
    if "costs" not in arrays:
        return "there is no array named costs"
    shape = arrays["costs"].shape
    if len(shape) != 2 or shape[0] < 2 or not fewest <= shape[1] <= _MOST_COSTS:
        rows = f"a row of {fewest} to {_MOST_COSTS} samples for each of 2 or more instances"
        return f"costs has shape {shape}; this audit needs {rows}"
    for name, array in arrays.items():
        if name != "costs" and array.shape != shape[:1]:
            return f"{name} has shape {array.shape}, but costs has {shape[0]} instances"
        if not np.isfinite(array).all():
            place = np.argwhere(~np.isfinite(array))[0].tolist()
            return f"{name}{place} is {array[tuple(place)]}; it must be finite"
    return None
