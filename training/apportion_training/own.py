"""The user's own instances: some to train on, and some held out."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from apportion import wire
from apportion.dispatch import Dispatch
from apportion.instances import Instance, Malformed, Routing
from apportion.messages import Request
from apportion_models.registry import PROBLEMS, size_of
from apportion_training.recipes import TrainingError
from apportion_training.registry import TRAINABLE


@dataclass(frozen=True)
class OwnParams:
    fewest_instances: int = 5
    fewest_held_out: int = 3
    most_held_out: int = 100
    one_held_out_in: int = 5
    largest_left_out: int = 12
    """An instance of this size is solved exactly, so no policy serves it."""
    least_kept: float = 0.6
    """The share of an instance's stops that a draw keeps, at least."""
    fewest_stops: int = 20
    most_stops: int = 1000
    """Of a draw."""


PARAMS = OwnParams()


@dataclass(frozen=True)
class OwnInstances:
    problem: str
    training: list[Instance]
    held_out: list[Instance]
    left_out: dict[str, int]
    """Counts, by reason."""
    digest: str

    def draw(self, rng: Generator, n: int) -> Instance:
        """A training instance with some stops dropped, so that few files are not learnt by heart.
        Its size follows the user's, whatever `n` is."""
        instance = self.training[rng.integers(len(self.training))]
        size = size_of(instance)
        kept = max(
            rng.uniform(PARAMS.least_kept, 1) * min(size, PARAMS.most_stops), PARAMS.fewest_stops
        )
        family = TRAINABLE[self.problem].family
        return family.thinned(instance, round(kept), rng) if kept < size else instance


def sort_out(instances: Sequence[Instance], problem: str | None, seed: int) -> OwnInstances:
    """The split depends on the instances' content, and not on their names or order."""
    valid = [_require_valid(index, instance) for index, instance in enumerate(instances)]
    problems = sorted({instance.problem for instance in valid})
    if problem is None and len(problems) != 1:
        cause = f"{', '.join(problems)}; choose one with --problem" if problems else "no instances"
        raise TrainingError(f"the files hold {cause}")
    problem = problem or problems[0]
    ours = [instance for instance in valid if instance.problem == problem]
    large = [instance for instance in ours if size_of(instance) > PARAMS.largest_left_out]
    distinct = {_digest(instance): instance for instance in large}
    left_out = {
        "of another problem": len(valid) - len(ours),
        f"of at most {PARAMS.largest_left_out} stops or items": len(ours) - len(large),
        "equal to another": len(large) - len(distinct),
    }
    if len(distinct) < PARAMS.fewest_instances:
        raise TrainingError(
            f"the files hold {len(distinct)} different {problem} instances of more than "
            f"{PARAMS.largest_left_out} stops or items; "
            f"at least {PARAMS.fewest_instances} are needed, as some are held out"
        )
    digests = sorted(distinct)
    shuffled = [distinct[digests[i]] for i in np.random.default_rng(seed).permutation(len(digests))]
    held_out = min(
        max(len(shuffled) // PARAMS.one_held_out_in, PARAMS.fewest_held_out), PARAMS.most_held_out
    )
    return OwnInstances(
        problem,
        shuffled[held_out:],
        shuffled[:held_out],
        {reason: count for reason, count in left_out.items() if count},
        hashlib.sha256(b"".join(digests)).hexdigest(),
    )


def _require_valid(index: int, instance: Instance) -> Instance:
    """Without its labels, or its starting solution, which would hide what the policy finds."""
    name = repr(instance.id) if instance.id else f"#{index}"
    if isinstance(instance, Malformed):
        raise TrainingError(f"instance {name}: {instance.message}")
    bare = copy.copy(instance)
    if isinstance(bare, Routing):
        bare.initial_routes = ()
    if isinstance(bare, Dispatch):
        bare.plan = bare.scenarios = ()
    if rejected := PROBLEMS[bare.problem].validate([bare])[0]:
        raise TrainingError(f"instance {name}: {rejected.message}")
    bare.id = ""
    if isinstance(bare, Routing):
        bare.stop_ids = ()
    if isinstance(bare, Routing | Dispatch):
        bare.source = None
    return bare


def _digest(instance: Instance) -> bytes:
    return hashlib.sha256(wire.encode_request(Request([instance])).SerializeToString()).digest()
