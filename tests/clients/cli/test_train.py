import json
import subprocess
import sys
import time

import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from apportion_models.bundle import SHIPPED, load_bundle
from tests.clients.cli.test_commands import EXAMPLES, request_file, run


@pytest.fixture
def days(tmp_path):
    """Five TSPLIB files and a request."""
    rng, paths = np.random.default_rng(0), [tmp_path / f"day{day}.tsp" for day in range(5)]
    for path in paths:
        rows = (f"{i} {x} {y}" for i, (x, y) in enumerate(rng.integers(999, size=(30, 2)), 1))
        keys = "TYPE: TSP\nDIMENSION: 30\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION"
        path.write_text("\n".join([keys, *rows]))
    x, y = rng.random((2, 25)).tolist()
    return [*paths, request_file(tmp_path, {"tsp": {"places": {"points": {"x": x, "y": y}}}})]


def test_a_trained_folder_works_as_models_and_has_a_log(tmp_path):
    done = run("train", "--problem=tsp", "--steps=3", "--objective=sspo", "--out", tmp_path)
    card = load_bundle(tmp_path / "tsp").card
    assert (done.exit_code, card["steps"], card["stages"][0]["objective"]["leader"]) == (0, 3, 1)
    arguments = ["solve", *EXAMPLES, "--json", "--method=policy", "--allocation=even"]
    shipped, ours = (
        json.loads(run(*arguments, *more).stdout)["results"]
        for more in ([], ["--models", tmp_path])
    )
    assert {result["status"] for result in ours} == {"STATUS_SOLVED"}
    assert ours != shipped
    log = EventAccumulator(str(tmp_path / "tsp" / "logs")).Reload()
    last = {tag: log.Scalars(tag)[-1].value for tag in log.Tags()["scalars"]}
    assert last["cost/best_of_64"] < last["cost/best_of_8"] < last["cost/best_of_1"]
    assert 1 < last["train/effective_peers"] < 32
    assert min(last["train/entropy_per_step"], last["train/gradient_variance"]) > 0


def test_fine_tuning_says_when_it_gained_nothing(days, tmp_path):
    done = run("train", *days, "--steps=1", "--out", tmp_path / "out")
    assert "Training on 3 tsp instances, with 3 held out" in done.stdout
    assert "is no better on the held-out instances" in done.stdout
    old, new = load_bundle(SHIPPED / "tsp").card, load_bundle(tmp_path / "out" / "tsp").card
    assert new["started_from"]["sha256"] == old["sha256"]
    assert new["sha256"]["gain.onnx"] != old["sha256"]["gain.onnx"]
    assert new["validation"] == pytest.approx(old["validation"], rel=0.005)
    assert str(tmp_path) not in json.dumps(new)
    for more, cause in (
        (days[1:], "different instances"),
        ([*days, "--from", tmp_path / "out"], "is the bundle that training starts from"),
    ):
        assert cause in run("train", *more, "--steps=1", "--out", tmp_path / "out").stderr


def test_a_killed_run_resumes_to_the_same_bundle(solver, days, tmp_path):
    arguments = ["train", *map(str, days), "--steps=40", "--out"]
    eager = "import apportion_training.pipeline as p, apportion_cli.__main__ as cli\n"
    eager += "p._CHECKPOINT_SECONDS = 0; cli.main()"
    with subprocess.Popen([sys.executable, "-c", eager, *arguments, tmp_path / "a"]) as process:
        while process.poll() is None and not (tmp_path / "a/tsp/checkpoint.pt").exists():
            time.sleep(0.01)
        process.kill()
    assert [path.name for path in (tmp_path / "a/tsp").glob("c*")] == ["checkpoint.pt"]
    assert [run(*arguments, tmp_path / out).exit_code for out in "ab"] == [0, 0]
    resumed, whole = (load_bundle(tmp_path / out / "tsp").card["sha256"] for out in "ab")
    assert resumed == whole


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give FILES to fine-tune on, or a --problem"),
        (["absent.tsp"], "absent.tsp: No such file"),
        (["--problem=tsp", "--minutes=nan"], "--minutes is nan"),
        (["--problem=tsp", "--minutes=1", "--steps=1"], "not both"),
        (["--problem=tsp", "--objective=ppo"], "'ppo'; it must be one of sspo"),
        (["--problem=tsp", "--device=cuda"], "--device cuda"),
        (["--problem=tsp"], "another run is writing to"),
    ],
)
def test_a_run_that_cannot_start_exits_2(tmp_path, arguments, cause):
    with FileLock(tmp_path / "tsp" / ".lock"):
        done = run("train", *arguments, "--out", tmp_path)
    assert done.exit_code == 2
    assert cause in done.stderr
