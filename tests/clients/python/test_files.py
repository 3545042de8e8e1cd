import json

import numpy as np
import pytest
from google.protobuf import json_format
from hypothesis import given
from hypothesis import strategies as st

from apportion import FileError, Matrix, Orienteering, Rounding, Tsp, read_instance, read_request
from apportion.formats.request import parse_request
from apportion.v1 import solver_pb2 as pb

TOUR = """NAME : three
TYPE : TSP
DIMENSION : 3
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 3.0e0 4
3 3 0
EOF
"""
SCORES = "COST_LIMIT : 10\nNODE_SCORE_SECTION\n1 2\n2 7\n3 4\nDEPOT_SECTION\n1\n-1\nEOF"
PRIZED = TOUR.replace(": TSP", ": OP").replace("EOF", SCORES)
DEMANDS = "CAPACITY : 10\nDEMAND_SECTION\n1 0\n2 7\n3 4\nDEPOT_SECTION\n1\n-1\nEOF"
FLEET = TOUR.replace(": TSP", ": CVRP").replace("EOF", DEMANDS)
TIMES = "SERVICE_TIME_SECTION\n1 0\n2 5\n3 6\nTIME_WINDOW_SECTION\n1 0 99\n2 10 30\n3 20 40"
TIMED = FLEET.replace(": CVRP", ": VRPTW\nVEHICLES : 2").replace("EOF", TIMES)
SYMMETRIC = [[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]]


@pytest.fixture
def write(tmp_path):
    def write(text, name="sample.tsp"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


def explicit(layout, weights, n=4):
    return (
        f"TYPE: ATSP\nDIMENSION: {n}\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
        f"EDGE_WEIGHT_SECTION\n{weights}\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        TOUR,
        "\ufeff" + TOUR.replace("\n", "\r\n"),
        TOUR.replace("\n", " \n\n").replace(" ", "\t"),
        TOUR.lower(),
        TOUR.replace("SECTION", "SECTION :").replace("EOF\n", ""),
        TOUR.replace("1 0 0\n", "").replace("EOF", "1 0 0"),
        TOUR.replace("TSP", "TSP (a remark)"),
    ],
)
def test_dialects_read_alike(write, text):
    instance = read_instance(write(text))
    places = instance.places
    assert (type(instance), instance.id, places.rounding) == (Tsp, "sample", Rounding.NEAREST)
    assert (places.x.tolist(), places.y.tolist()) == ([0, 3, 3], [0, 4, 0])


@pytest.mark.parametrize(("word", "name"), [("CEIL_2D", "CEILING"), ("ATT", "ATT"), ("GEO", "GEO")])
def test_each_file_keeps_its_rounding(write, word, name):
    assert read_instance(write(TOUR.replace("EUC_2D", word))).places.rounding.name == name


@pytest.mark.parametrize(
    ("layouts", "weights"),
    [
        ("UPPER_ROW LOWER_COL", "1 2 3\n4 5\n6"),
        ("LOWER_ROW UPPER_COL", "1 2 4 3 5 6"),
        ("UPPER_DIAG_ROW LOWER_DIAG_COL", "0 1 2 3 0\n4 5 0 6 0"),
        ("LOWER_DIAG_ROW UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
    ],
)
def test_triangles(write, layouts, weights):
    for layout in layouts.split():
        assert read_instance(write(explicit(layout, weights))).places.values.tolist() == SYMMETRIC


def test_a_full_matrix_is_read_by_rows(write):
    instance = read_instance(write(explicit("FULL_MATRIX", "9 1 2\n9", 2)))
    assert instance.places.values.tolist() == [[9, 1], [2, 9]]


def test_oplib(write):
    instance = read_instance(write(PRIZED))
    assert isinstance(instance, Orienteering)
    assert (instance.prizes.tolist(), instance.max_length) == ([2, 7, 4], 10)


def test_vrplib(write):
    plain, timed = (read_instance(write(text)) for text in (FLEET, TIMED))
    assert (plain.demands.tolist(), plain.capacity, plain.max_vehicles) == ([0, 7, 4], 10, None)
    assert (len(plain.window_ends), timed.max_vehicles) == (0, 2)
    columns = timed.service_times, timed.window_starts, timed.window_ends
    assert [column.tolist() for column in columns] == [[0, 5, 6], [0, 10, 20], [99, 30, 40]]


def test_a_distance_limit_counts_service_time(write):
    limited = FLEET.replace("CAPACITY", "DISTANCE : 50\nCAPACITY")
    assert read_instance(write(limited)).max_length == 50
    served = read_instance(write(limited.replace("CAPACITY", "SERVICE_TIME : 3\nCAPACITY")))
    assert (served.service_times.tolist(), served.window_ends.tolist()) == ([0, 3, 3], [50] * 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FLEET.replace("CVRP", "VRPTW"), "TIME_WINDOW_SECTION is missing"),
        (FLEET.replace("EOF", "BACKHAUL_SECTION\n2"), "line 17: BACKHAUL_SECTION is not"),
        (TIMED.replace("VEHICLES : 2", "VEHICLES : 0"), "VEHICLES is 0"),
        ("", ": TYPE is missing"),
        ("x,y\n1,2", "line 1: expected 'KEY : value'"),
        (b"NAME : a\nCOMMENT : Gr\xf6tschel", "line 2: this is not UTF-8"),
        (TOUR.replace("3.0e0", "3,0"), "line 7: NODE_COORD_SECTION has '3,0'"),
        (
            TOUR.replace("3.0e0", "nan"),
            "line 7: NODE_COORD_SECTION has a number that is not finite",
        ),
        (TOUR.replace("3 3 0", "3 3"), "line 8: NODE_COORD_SECTION has 2 numbers"),
        (TOUR.replace("3 3 0", "2 3 0"), "line 8: NODE_COORD_SECTION already gave stop 2"),
        (TOUR.replace("1 0 0", "0 0 0"), "line 6: NODE_COORD_SECTION numbers a stop 0"),
        (TOUR.replace(": 3", ": 1e12"), "line 5: NODE_COORD_SECTION has 3 rows"),
        (TOUR.replace(": 3", ": many"), "line 3: DIMENSION is 'many'"),
        (TOUR.replace("EUC_2D", "XRAY1"), "line 4: EDGE_WEIGHT_TYPE is 'XRAY1'"),
        (TOUR.replace("TSP", "HCP"), "line 2: TYPE is 'HCP'"),
        (TOUR.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "line 9: FIXED_EDGES_SECTION is not"),
        (TOUR + TOUR, "line 10: there is more text after EOF"),
        (PRIZED.replace("\n1\n-1", "\n2\n-1"), "line 14: DEPOT_SECTION must name stop 1"),
        (explicit("UPPER_ROW", "1 2 3"), "line 5: EDGE_WEIGHT_SECTION has 3 numbers"),
    ],
)
def test_a_bad_file_gets_its_name_line_and_cause(write, text, message):
    with pytest.raises(FileError, match=r"sample\.tsp") as caught:
        read_instance(write(text))
    assert message in str(caught.value)


def test_files_form_one_batch_and_settings_override_a_request(write):
    request = {"sample_budget": 1, "time_limit": "0.5s", "seed": 7, "instances": [{"id": "a"}]}
    paths = [write(json.dumps(request), "a.json"), write(TOUR)]
    merged = read_request(paths, sample_budget=9)
    assert [instance.id for instance in merged.instances] == ["a", "sample"]
    assert (merged.sample_budget, merged.time_limit, merged.seed) == (9, 0.5, 7)
    with pytest.raises(FileError, match="seed is 8, but an earlier file has 7"):
        read_request([*paths, write('{"seed": 8}', "b.json")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"seed": }', "line 2: not JSON"),
        ('{"seed": 1, "seed": 2}', "'seed' more than once"),
        ('{"budget": 1}', '"budget"'),
        ("[]", "JSON object"),
    ],
)
def test_a_bad_request_file(write, text, message):
    with pytest.raises(FileError, match=message):
        read_request([write(text, "a.json")])


ODD = st.sampled_from(["Infinity", "-Infinity", "inf", "1.5", "1_0", True, None, [1], 10**400])
ARRAYS = st.lists(st.floats(allow_nan=False) | st.integers(), max_size=4) | st.lists(
    ODD, max_size=2
)


@given(ARRAYS, ARRAYS, st.sets(st.sampled_from(["window_ends", "windowEnds", "capacity"])))
def test_a_requests_arrays_are_read_as_protobuf_reads_them(first, second, names):
    fleet = {"places": {"matrix": {"values": first}}} | dict.fromkeys(names, second)
    points = {"places": {"latLng": {"latitude": second, "longitude": first}}}
    text = json.dumps({"instances": [{"tsp": points}, {"vehicle_routing": fleet}]})
    try:
        expected = json_format.Parse(text, pb.SolveRequest())
    except json_format.ParseError:
        with pytest.raises((json_format.ParseError, OverflowError)):
            parse_request(json.loads(text))
    else:
        assert parse_request(json.loads(text)) == expected


def test_arrays_of_the_wrong_shape_are_refused_as_they_are_built():
    with pytest.raises(ValueError, match="must be square"):
        Matrix(np.ones((2, 8)))
    with pytest.raises(ValueError, match=r"shape \(4, 4\)"):
        Tsp(np.ones((4, 4)))
