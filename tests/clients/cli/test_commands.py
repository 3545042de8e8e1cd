import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from apportion_cli.__main__ import main
from apportion_models.bundle import SHIPPED
from apportion_models.registry import PROBLEMS

EXAMPLES = sorted(str(path) for path in (Path(__file__).parents[3] / "examples").iterdir())
TRIANGLE = {"id": "a", "tsp": {"places": {"points": {"x": [0, 3, 3], "y": [0, 4, 0]}}}}


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def request_file(folder, *instances):
    (folder / "request.json").write_text(json.dumps({"instances": instances}))
    return folder / "request.json"


def test_json_has_the_contracts_names_and_zero_values(tmp_path):
    done = run("solve", request_file(tmp_path, TRIANGLE), "--json")
    response = json.loads(done.stdout)
    assert (done.exit_code, response["samples_used"]) == (0, 0)
    assert response["gain"] == {"expected_percent": 0}
    assert response["elapsed"].endswith("s")
    (result,) = response["results"]
    assert (result["status"], result["objective"], result["samples_used"]) == (
        "STATUS_SOLVED",
        12,
        0,
    )
    assert result["routes"][0]["stops"] in ([0, 1, 2, 0], [0, 2, 1, 0])


def test_a_server_gives_the_same_answers(server, tmp_path):
    arguments = [
        "solve",
        *EXAMPLES,
        request_file(tmp_path, {"id": "empty"}),
        "--budget=700",
        "--json",
    ]
    here, there = (run(*arguments, *more) for more in ([], ["--server", server.address]))
    assert here.exit_code == there.exit_code == 1
    assert json.loads(here.stdout)["results"] == json.loads(there.stdout)["results"]
    assert json.loads(here.stdout)["samples_used"] == 700


def test_the_table_has_scenarios_lateness_and_stale_ids(tmp_path):
    stop = {"place": 1, "windows": [{"end": 4}], "late_cost": 2}
    dispatch = {
        "places": {"points": {"x": [0, 3], "y": [0, 4]}},
        "vehicles": [{"id": "van", "start": 0}],
        "orders": [{"id": "a", "delivery": stop}],
        "plan": [{"vehicle_id": "van", "order_ids": ["gone"]}],
        "scenarios": [{"id": "[/b]", "remove_orders": ["a"]}, {"remove_orders": ["b"]}],
    }
    done = run("solve", request_file(tmp_path, {"id": "day", "dispatch": dispatch}))
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {"day [/b] solved -7", "day: late: 'a'"} < {*lines}
    assert "day: in the plan, but no longer there: 'gone'" in lines
    assert (done.exit_code, any(line.startswith("day #1 invalid") for line in lines)) == (1, True)


def test_the_table_keeps_a_callers_text_as_text(tmp_path):
    done = run("solve", request_file(tmp_path, TRIANGLE | {"id": "[/b]"}, {"id": "\x1b[2J"}))
    assert done.exit_code == 1
    assert "[/b]" in done.stdout
    assert r"'\x1b[2J': the instance has no problem" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.tsp"], "absent.tsp: No such file"),
        ([*EXAMPLES, "--budget=1"], "sample_budget is 1"),
        ([*EXAMPLES, "--time-limit=-1"], "time_limit is -1"),
        ([*EXAMPLES, "--device=cuda"], "--device cuda"),
        ([*EXAMPLES, "--models", Path(__file__).parent], "holds no bundle"),
    ],
)
def test_a_request_that_cannot_be_run_exits_2(arguments, cause):
    done = run("solve", *arguments, "--json")
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr


def test_models_lists_a_bundle_for_each_problem(tmp_path):
    shutil.copytree(SHIPPED / "tsp", tmp_path / "mine")
    lines = run("models", "--models", tmp_path).stdout.splitlines()
    rows = {cells[0]: cells[1:3] for cells in map(str.split, lines) if cells}
    assert rows["tsp"] == [str(tmp_path / "mine"), "SSPO"]
    assert rows["knapsack"] == ["shipped", "RWPO"]
    assert {card["problem"] for card in json.loads(run("models", "--json").stdout)} == {*PROBLEMS}
    (tmp_path / "mine" / "card.json").write_text("{")
    refused = run("models", "--models", tmp_path)
    assert (refused.exit_code, "card.json is damaged" in refused.stderr) == (2, True)
