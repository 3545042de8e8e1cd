"""The user's own instances: some to train on, and some held out."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from apportion import wire
from apportion.instances import Instance, Knapsack, Malformed
from apportion.messages import Request
from apportion_models.catalogue import PROBLEMS
from apportion_models.kernels.exact import EXACT_STOPS
from apportion_models.problem import UnsolvedError
from apportion_models.terrain import Valid
from apportion_training.recipes import TrainingError
from apportion_training.thinning import thinned

_FEWEST, _FEWEST_HELD_OUT, _MOST_HELD_OUT, _ONE_HELD_OUT_IN = 5, 3, 100, 5
_LEAST_KEPT, _FEWEST_STOPS, _MOST_STOPS = 0.6, 20, 1000


@dataclass(frozen=True)
class OwnInstances:
    problem: str
    training: list[Valid]
    held_out: list[Valid]
    left_out: dict[str, int]
    """Counts, by reason."""
    digest: str

    def draw(self, rng: Generator, n: int) -> Valid:
        """A training instance with some stops dropped, so that few files are not learnt by heart.
        Its size follows the user's, whatever `n` is."""
        instance = self.training[rng.integers(len(self.training))]
        size = PROBLEMS[self.problem].size(instance)
        kept = max(rng.uniform(_LEAST_KEPT, 1) * min(size, _MOST_STOPS), _FEWEST_STOPS)
        return thinned(instance, round(kept), rng) if kept < size else instance


def sort_out(instances: Sequence[Instance], problem: str | None, seed: int) -> OwnInstances:
    """The split depends on the instances' content, and not on their names or order."""
    valid = [_require_valid(index, instance) for index, instance in enumerate(instances)]
    problems = sorted({instance.problem for instance in valid})
    if problem is None and len(problems) != 1:
        cause = f"{', '.join(problems)}; choose one with --problem" if problems else "no instances"
        raise TrainingError(f"the files hold {cause}")
    problem = problem or problems[0]
    ours = [instance for instance in valid if instance.problem == problem]
    large = [instance for instance in ours if PROBLEMS[problem].size(instance) > EXACT_STOPS]
    distinct = {_digest(instance): instance for instance in large}
    left_out = {
        "of another problem": len(valid) - len(ours),
        f"of at most {EXACT_STOPS} stops or items": len(ours) - len(large),
        "equal to another": len(large) - len(distinct),
    }
    if len(distinct) < _FEWEST:
        raise TrainingError(
            f"the files hold {len(distinct)} different {problem} instances of more than "
            f"{EXACT_STOPS} stops or items; at least {_FEWEST} are needed, as some are held out"
        )
    digests = sorted(distinct)
    shuffled = [distinct[digests[i]] for i in np.random.default_rng(seed).permutation(len(digests))]
    held_out = min(max(len(shuffled) // _ONE_HELD_OUT_IN, _FEWEST_HELD_OUT), _MOST_HELD_OUT)
    return OwnInstances(
        problem,
        shuffled[held_out:],
        shuffled[:held_out],
        {reason: count for reason, count in left_out.items() if count},
        hashlib.sha256(b"".join(digests)).hexdigest(),
    )


def _require_valid(index: int, instance: Instance) -> Valid:
    """Without its labels, or its starting solution, which would hide what the policy finds."""
    name = repr(instance.id) if instance.id else f"#{index}"
    if isinstance(instance, Malformed):
        raise TrainingError(f"instance {name}: {instance.message}")
    bare = copy.copy(instance)
    if not isinstance(bare, Knapsack):
        bare.initial_routes = ()
    try:
        PROBLEMS[bare.problem].validate(bare)
    except UnsolvedError as error:
        raise TrainingError(f"instance {name}: {error}") from None
    bare.id = ""
    if not isinstance(bare, Knapsack):
        bare.stop_ids, bare.source = (), None
    return bare


def _digest(instance: Valid) -> bytes:
    return hashlib.sha256(wire.encode_request(Request([instance])).SerializeToString()).digest()
