import pytest

from apportion_models.registry import PROBLEMS
from apportion_server.solver import Solver
from tests.server.engine.guessing import GuessingProblem, save_guessing_bundle


@pytest.fixture
def guesser(tmp_path, monkeypatch):
    """A solver with one worker, to which one line has added a problem."""
    monkeypatch.setitem(PROBLEMS, "guessing", GuessingProblem())
    save_guessing_bundle(tmp_path)
    with Solver(workers=1, device="cpu", models=tmp_path) as solver:
        yield solver
