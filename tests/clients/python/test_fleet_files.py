"""The published layouts for fleets, and a dispatch in JSON and back out."""

import csv
import io
import json

import pytest

from apportion import FileError, Limits, Rounding, Status, read_instance, read_request
from apportion.formats.answers import to_csv
from apportion.messages import InvalidRequestError

SOLOMON = """TINY

VEHICLE
NUMBER     CAPACITY
  2         10

CUSTOMER
CUST NO.  XCOORD.   YCOORD.    DEMAND   READY TIME  DUE DATE   SERVICE   TIME

    0      0      0      0      0     100      0
    1      1      1      6      0      50      5
    2      0      3      6     20      30      5
"""
LI_AND_LIM = """2\t10\t1
0\t0\t0\t0\t0\t100\t0\t0\t0
1\t3\t0\t-8\t0\t100\t0\t2\t0
2\t3\t4\t8\t0\t100\t0\t0\t1
"""
HEAD = """TYPE: {}
DIMENSION: 4
VEHICLES: {}
EDGE_WEIGHT_TYPE: EUC_2D
NODE_COORD_SECTION
1 0 0
2 100 0
3 10 0
4 90 0
DEMAND_SECTION
1 0
2 0
3 6
4 6
"""
WINDOWS = "TIME_WINDOW_SECTION\n1 0 999\n2 0 999\n3 0 999\n4 0 999\n"
DEPOTS = "CAPACITY: 20\nVEHICLES_DEPOT_SECTION\n1 1\n2 2\nDEPOT_SECTION\n1\n2\n-1\n"
MIXED = (
    "CAPACITY_SECTION\n1 20\n2 6\nVEHICLES_FIXED_COST_SECTION\n1 7\n2 1\n"
    "VEHICLES_UNIT_DISTANCE_COST_SECTION\n1 3\n2 1\n"
)
ALLOWED = "CAPACITY: 20\nVEHICLES_ALLOWED_CLIENTS_SECTION\n1 2 4\n2 3\n"
TRIPS = "CAPACITY: 10\nVEHICLES_RELOAD_DEPOT_SECTION\n1 1\n"
PRIZES = "CAPACITY: 20\nPRIZE_SECTION\n1 0\n2 5\n3 50\n4 7\n"


def written(tmp_path, text, name="day.txt"):
    (path := tmp_path / name).write_text(text)
    return path


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "objective"),
    [
        (SOLOMON, 2 * 1.4 + 2 * 3),
        (LI_AND_LIM, 1000 + 5 + 4 + 3),
        (HEAD.format("MDVRPTW", 2) + WINDOWS + DEPOTS, 40),
        (HEAD.format("HFVRP", 2) + MIXED, 1 + 200 + 7 + 3 * 20),
        (HEAD.format("SDVRPTW", 2) + WINDOWS + ALLOWED, 220),
        (HEAD.format("MTVRPTWR", 1) + WINDOWS + TRIPS, 220),
        (HEAD.format("PCVRPTW", 1) + WINDOWS + PRIZES, 20 + 5 + 7),
    ],
)
def test_each_layout_solves_as_it_is(solver, tmp_path, text, objective, ending):
    (result,) = solver.solve([read_instance(written(tmp_path, text.replace("\n", ending)))]).results
    assert (result.status, result.objective) == (Status.SOLVED, pytest.approx(objective))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SOLOMON.replace("50      5", "50"), "expected 7 numbers"),
        (SOLOMON.replace("    2      0", "    5      0"), "expected stop 2"),
        (LI_AND_LIM.replace("-8", "-7"), "not each other's pickup and delivery"),
        (HEAD.format("MDVRPTW", 2) + WINDOWS + DEPOTS.replace("2 2", "2 3"), "not a depot"),
        (HEAD.format("SDVRPTW", 3) + WINDOWS + ALLOWED, "one row for each vehicle"),
        (HEAD.format("HFVRP", 2) + MIXED + "BACKHAUL_SECTION\n1 0\n", "BACKHAUL_SECTION is not"),
    ],
)
def test_a_fault_in_a_file_is_named(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause):
        read_instance(written(tmp_path, text))


def test_flags_for_a_textbook_fleet_are_refused_for_a_dispatch(tmp_path):
    path = written(tmp_path, LI_AND_LIM)
    assert (
        read_instance(path, Limits(rounding=Rounding.NEAREST)).places.rounding == Rounding.NEAREST
    )
    with pytest.raises(InvalidRequestError, match="--capacity would be ignored"):
        read_instance(path, Limits(capacity=5))


def test_a_dispatch_in_json_comes_out_as_a_timetable_whose_text_stays_text(solver, tmp_path):
    dispatch = {
        "places": {"points": {"x": [0, 3], "y": [0, 4]}},
        "vehicles": [{"id": "=van", "start": 0, "capacity": [5, 1]}],
        "orders": [
            {
                "id": "=1+1",
                "load": [2, 0.5],
                "pickup": {"place": 1},
                "delivery": {"service_time": 4},
            },
            {"id": "@big", "load": [9, 0], "delivery": {"place": 1}},
        ],
    }
    path = written(tmp_path, json.dumps({"instances": [{"dispatch": dispatch}]}), "day.json")
    request = read_request([path])
    text = to_csv([(request.instances[0], solver.run(request).results[0])])
    columns = "status", "vehicle", "kind", "name", "departure", "load"
    assert [[row[key] for key in columns] for row in csv.DictReader(io.StringIO(text))] == [
        ["visited", "'=van #1", "start", "", "0.0", "0 0"],
        ["visited", "'=van #1", "pickup", "'=1+1", "5.0", "2 0.5"],
        ["visited", "'=van #1", "delivery", "'=1+1", "14.0", "0 0"],
        ["unassigned", "", "", "'@big", "", ""],
    ]
