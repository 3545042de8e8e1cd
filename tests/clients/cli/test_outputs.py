import csv
import io
import json
import os
import pty
import re
import resource
import signal
import subprocess
import sys
import unicodedata
from xml.etree import ElementTree

import pytest

from apportion import Result, Route, Status, Tsp
from apportion.formats.answers import to_csv
from tests.clients.cli.test_commands import run

NAMES = ["Depot", "=1+1", "<b>", "$x^$"]
STOPS = "".join(f"$\\<i>/..,{name},52.{i},4.{i % 2},{i}\n" for i, name in enumerate(NAMES))


@pytest.fixture
def day(tmp_path):
    (tmp_path / "day.csv").write_text(f"instance,name,lat,lng,demand\n{STOPS}")
    return tmp_path / "day.csv"


def test_every_output_holds_the_routes_and_keeps_text_as_text(solver, day, tmp_path):
    outs = [f"--out={tmp_path}/{name}" for name in ("r.csv", "r.geojson", "{}.sol")]
    done = run("solve", day, "--capacity=3", *outs, "--plot", tmp_path / "r.svg", "--json")
    (result,) = json.loads(done.stdout)["results"]
    routes = [route["stops"] for route in result["routes"]]
    with (tmp_path / "r.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["stop"]) for row in rows] == [*routes[0], *routes[1]]
    assert {row["name"] for row in rows} == {"Depot", "'=1+1", "<b>", "$x^$"}
    features = json.loads(text := (tmp_path / "r.geojson").read_text())["features"]
    assert "<" not in text
    assert {each["properties"].get("name") for each in features} == {*NAMES, None}
    assert features[-1]["geometry"]["coordinates"][0] == [4.0, 52.0]
    *lines, cost = (tmp_path / "___i____.sol").read_text().splitlines()
    assert [[*map(int, line.split()[2:])] for line in lines] == [route[1:-1] for route in routes]
    assert float(cost.split()[1]) == pytest.approx(result["objective"])
    assert ElementTree.parse(tmp_path / "r.svg").getroot().tag.endswith("svg")


def test_the_table_has_names_units_and_the_problem(solver, day):
    text = run("solve", day, "--capacity=9").stdout
    assert all(part in text for part in ("vehicle routing", " km", "Route 1: Depot > ", "<b>"))


def test_a_tour_file_counts_stops_from_one(solver, tmp_path):
    run("solve", "examples/villages.tsp", "--out", tmp_path / "v.tour")
    stops = (tmp_path / "v.tour").read_text().partition("TOUR_SECTION")[2].split()
    assert (sorted(map(int, stops[:-2])), stops[-2:]) == ([*range(1, 301)], ["-1", "EOF"])


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("day.csv", "is also an input"),
        ("r.tour", "has several routes"),
        ("no/r.csv", "cannot be written"),
        ("r.kml", "must end in"),
    ],
)
def test_a_bad_output_is_refused_before_the_work(day, tmp_path, out, cause):
    done = run("solve", day, "--capacity=3", "--out", tmp_path / out)
    assert (done.exit_code, cause in done.stderr, done.stdout) == (2, True, "")
    assert day.read_text().endswith(STOPS)


@pytest.mark.parametrize("is_remote", [False, True])
def test_ctrl_c_prints_the_best_so_far(server, is_remote):
    command = [sys.executable, "-m", "apportion_cli", "solve", "examples/deliveries.vrp", "--json"]
    command += ["--time-limit=600", *["--server", server.address] * is_remote]
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        shown = b""
        while b"1 of 1 have an answer" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        response = json.loads(process.communicate(timeout=60)[0])
    os.close(ours)
    assert response["stop_reason"] == "STOP_REASON_CANCELLED"
    assert (process.returncode, response["results"][0]["status"]) == (0, "STATUS_SOLVED")


@pytest.mark.parametrize(
    "name", ["Shop;=1+1", "a\t@b", "a\n-1", 'a;"=1', "\uff1d1+1", " \uff0b1", "a; \uff20b", "a,+b"]
)
def test_no_cell_begins_a_formula_whatever_splits_the_file(name):
    result = Result(name, Status.SOLVED, routes=(Route((0, 0), 0, stop_ids=(name, name)),))
    text = to_csv([(Tsp([[0, 0]], stop_ids=[name]), result)])
    cells = [cell.lstrip(' "') for cell in re.split(r"[,;\t\r\n]", text)]
    assert not any(unicodedata.normalize("NFKC", cell).startswith(tuple("=+-@")) for cell in cells)
    assert next(csv.DictReader(io.StringIO(text)))["name"].replace("'", "") == name


def test_a_failed_write_keeps_the_old_file_and_the_other_outputs(solver, tmp_path):
    (out := tmp_path / "routes.csv").write_text("yesterday")
    command = [sys.executable, "-m", "apportion_cli", "solve", "examples/villages.tsp"]
    done = subprocess.run(
        [*command, "--out", out, "--out", tmp_path / "v.tour"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, out.read_text()) == (2, "yesterday")
    assert f"{out} could not be written: File too large" in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"routes.csv", "v.tour"}


def test_an_output_keeps_its_link_and_its_permissions(solver, day, tmp_path):
    (private := tmp_path / "private.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to(private)
    run("solve", day, "--capacity=9", "--out", tmp_path / "link.csv")
    assert (private.stat().st_mode & 0o777, "visited" in private.read_text()) == (0o600, True)


def test_a_schedule_and_sites_are_shown_and_drawn_with_their_labels_as_text(solver, tmp_path):
    (shop := tmp_path / "shop.csv").write_text("job,machine,duration\n$x^$,<b>,3\nB,<b>,2\n")
    (sites := tmp_path / "sites.csv").write_text("name,lat,lon,opening cost\n$y^$,1,1,5\nB,1,1,\n")
    done = run("solve", shop, sites, "--plot", picture := tmp_path / "p.svg")
    assert all(part in done.stdout for part in ("5 makespan, optimal", "5 cost"))
    assert all(f"<!-- {text} -->" in picture.read_text() for text in ("$x^$", "$y^$"))
    assert "Open: $y^$" in run("solve", sites, "--out", tmp_path / "s.geojson").stdout
    assert "has no routes" in run("solve", shop, "--out", tmp_path / "s.geojson").stderr
