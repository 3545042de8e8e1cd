"""Small files of kinds that are easily misread. `faults/cases.csv` has each one's right objective,
from an exact solver. A file gives that value, or a refusal that names the cause."""

import csv
import json
from pathlib import Path

import pytest

from tests.clients.cli.test_commands import run

FOLDER = Path(__file__).with_name("faults")
CASES = list(csv.DictReader((FOLDER / "cases.csv").read_text().splitlines()))
REFUSED = {
    "iso-datetime.csv": "line 2: window_start is '2026-03-17T08:00:00'",
    "after-midnight-no-depot-window.csv": "give the depot a window",
    "two-windows-one-cell.csv": "line 3: window is '9:00-10:00, 14:00-17:00'; write one span",
    "latlon-one-cell.csv": "latitude and longitude, or x and y",
    "blank-demand.csv": "line 6: demand is empty",
    "quoted-newline-address.csv": "line 2: a quote that opens here",
    "windows-1252.csv": "line 4: this is not UTF-8",
    "xlsx.xlsx": "save this sheet as CSV",
    "matrix-long-form.csv": "there is no header",
    "matrix-csv-null.csv": "from 'Depot' to 'Shop G' is 'null'",
    "json-null.json": "null is not allowed",
    "osrm-response.json": 'no field named "code"',
    "tsp-with-vehicles.vrp": "line 3: VEHICLES is not supported",
}
NOT_SOLVED = {
    "epoch-tolerance.json": ("STATUS_INFEASIBLE", "before its window ends at 1700000599"),
}


def solve(path, *flags):
    """Eight searches of one file, since one alone may miss the optimum."""
    return run("solve", *[path] * 8, *flags, "--budget=16000", "--allocation=even", "--json")


def best(done):
    return min(result["objective"] for result in json.loads(done.stdout)["results"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_file_gives_its_right_value_or_names_the_cause(solver, case):
    name = case["file"]
    done = solve(FOLDER / name, *case["flags"].split())
    if name in REFUSED:
        assert (done.exit_code, done.stdout) == (2, "")
        assert REFUSED[name] in done.stderr
    elif name in NOT_SOLVED:
        (status, cause), result = NOT_SOLVED[name], json.loads(done.stdout)["results"][0]
        assert (done.exit_code, result["status"], cause in result["message"]) == (1, status, True)
    else:
        assert best(done) == pytest.approx(float(case["right"]), abs=0.051)


def test_a_night_round_is_solved_once_its_depot_has_hours(solver, tmp_path):
    text = (FOLDER / "after-midnight-no-depot-window.csv").read_text()
    (tmp_path / "night.csv").write_text(text.replace("11.5,,", "11.5,,21:00-06:00", 1))
    done = solve(tmp_path / "night.csv", "--speed=30", "--max-vehicles=1")
    assert best(done) == pytest.approx(54875.9, abs=0.051)


def test_a_file_with_windows_is_scored_in_tenths_and_says_so(solver):
    path = FOLDER / "vrptw-euc2d.vrp"
    assert best(solve(path)) == pytest.approx(348.8)
    assert "cut to tenths (--rounding tenths) in vrptw-euc2d." in run("solve", path).stdout
    nearest = solve(path, "--rounding=nearest")
    assert (best(nearest) % 1, "nearest whole number" in nearest.stderr) == (0, True)


def test_an_impossible_stop_is_named_by_its_row_and_its_time(server):
    for where in ([], ["--server", server.address]):
        done = run("solve", FOLDER / "one-stop-impossible.csv", "--speed=30", *where)
        stop = "stop 'Shop E' (one-stop-impossible.csv, line 7)"
        assert f"{stop} cannot be reached before its window ends at 07:30" in done.stdout
