"""Calls the peers, which run in another process because they need older libraries."""

import pickle
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

from apportion import PrizeCollecting, Tsp
from apportion.instances import Routing
from apportion_models.routing.legs import leg_lengths
from benchmarks.common import Dataset, Routes

_PYTHON = Path(__file__).parents[2] / ".venv-peers" / "bin" / "python"


class Peers:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout  # noqa: PT018
        self._calls, self._answers = process.stdin, process.stdout

    def run(
        self, name: str, dataset: Dataset, seconds: float, seed: int
    ) -> tuple[list[Routes], float]:
        """Each instance's routes, and the seconds for all, as the peer timed them itself."""
        answers = [self.call(name, _plain(each), seconds, seed) for each in dataset.instances]
        return [routes for routes, _ in answers], sum(taken for _, taken in answers)

    def call(self, name: str, instance: SimpleNamespace, seconds: float, seed: int) -> Any:
        pickle.dump((name, instance, seconds, seed), self._calls)
        self._calls.flush()
        return pickle.load(self._answers)


@contextmanager
def running_peers() -> Iterator[Peers]:
    if not _PYTHON.exists():
        raise click.ClickException("the other solvers are not installed; run `make peers`")
    command = [_PYTHON, Path(__file__).with_name("solvers.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Peers(process)


def peers_for(instance: Routing) -> list[str]:
    if isinstance(instance, PrizeCollecting):  # No model that was tried did OR-Tools justice here.
        return ["PyVRP"]
    return ["fast-tsp"] * isinstance(instance, Tsp) + ["PyVRP", "OR-Tools"]


def _plain(instance: Routing) -> SimpleNamespace:
    """With none of Apportion's classes in it."""
    fields = {k: v for k, v in vars(instance).items() if k not in ("places", "source")}
    distances = leg_lengths(instance.places, *np.indices((len(instance.places),) * 2))
    return SimpleNamespace(problem=instance.problem, distances=distances, **fields)
