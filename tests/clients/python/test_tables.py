import json

import numpy as np
import pytest

from apportion import FileError, InvalidRequestError, read_instance

CLEAN = "name,lat,lng,prize\nDepot,52.125,4.5,0\nCafé A,52.25,-4.375,1250\nB,53,5,2.5\n"


def feature(name, latitude, longitude, prize):
    geometry = {"type": "Point", "coordinates": [longitude, latitude, 12]}
    return {"type": "Feature", "geometry": geometry, "properties": {"Name": name, "prize": prize}}


FEATURES = [
    feature("Depot", 52.125, 4.5, None),
    feature("Café A", 52.25, -4.375, 1250),
    feature("B", 53, 5, "2.5"),
]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (CLEAN, "day.csv"),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), "day.CSV"),
        (CLEAN.replace("\n", "\r").rstrip(), "day.csv"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ","), "day.csv"),
        (CLEAN.replace(",", ";"), "day.csv"),
        (CLEAN.replace(",", "\t").replace(".", ",").replace("1250", "1 250"), "day.txt"),
        (CLEAN.replace("1250", '"1,250"').replace("-", "\u2212"), "day.csv"),
        ("Monday, north,,\n\n" + CLEAN.replace(",", " , ").replace("\n", ",,\n,,,\n"), "day.csv"),
        (
            "PRIZE (EUR),Notes,Long,Latitude,ID\n,,4.5,52.125,Depot\n"
            '1250,"a,\nb",-4.375,52.25,"Café A"\n2.5,,5,53,B',
            "day.csv",
        ),
        (json.dumps({"type": "FeatureCollection", "features": FEATURES}), "day.geojson"),
        (json.dumps({"type": "FeatureCollection", "features": FEATURES}), "day.json"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, text, name):
    (instance,) = read(text, name, max_length=9)
    assert (instance.id, instance.problem, instance.max_length) == ("day", "orienteering", 9)
    assert instance.stop_ids == ("Depot", "Café A", "B")
    assert instance.places.latitude.tolist() == [52.125, 52.25, 53]
    assert instance.places.longitude.tolist() == [4.5, -4.375, 5]
    assert instance.prizes.tolist() == [0, 1250, 2.5]


def test_the_filled_columns_decide_each_instances_problem(read):
    rows = ["a,0,0", "b,0,0,,,,7", "a,1,1", "b,1,1,,,3", "c,0,0", "c,1,1,5", "d,0,0", "d,1,1,5,6"]
    text = "\n".join(["instance,x,y,prize,penalty,demand,capacity", *rows])
    a, b, c, d = batch = read(text, max_length=20, min_prize=2)
    assert [each.problem for each in batch] == [
        "tsp",
        "vehicle_routing",
        "orienteering",
        "prize_collecting",
    ]
    assert (len(a.places), b.capacity, c.max_length, d.min_prize) == (2, 7, 20, 2)


def test_a_speed_turns_times_of_day_into_metres(read):
    text = "name,lat,lon,service,window\nA,52,4.1,5,8:00 AM - 1:30 pm\nHome,52,4,,\n"
    (fleet,) = read(text, speed=30, depot="Home")
    assert fleet.stop_ids == ("Home", "A")
    assert fleet.service_times.tolist() == [0, 2500]
    assert fleet.window_starts.tolist() == [0, 240_000]
    assert fleet.window_ends.tolist() == [np.inf, 405_000]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (",A,B,C\nA,0,1.5,2\nB,3,0,inf\nC,4,5,0", [[0, 1.5, 2], [3, 0, np.inf], [4, 5, 0]]),
        (
            "Minutes\nto;a;b;c\nC;4;5;-\nA;;1,5;2\nB;3;;INF",
            [[0, 1.5, 2], [3, 0, np.inf], [4, 5, 0]],
        ),
        (",A,B,C\nA\nB,3\nC,4,5", [[0, 3, 4], [3, 0, 5], [4, 5, 0]]),
    ],
)
def test_a_labelled_matrix(read, text, values):
    (tour,) = read(text)
    assert (tour.stop_ids, tour.places.values.tolist()) == (("A", "B", "C"), values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "line 2: there is no header"),
        ("x,y\n", "line 1: there are no stops"),
        ("x,y\n1,2\n\n3,5,4,5", "line 4: this row has 4 cells"),
        ("name,x,y\nA,1,2\nB", "line 3: x is empty"),
        ("name,x,y\nA,1,2\nTotal,1,2", "line 3: this looks like a total"),
        ("x,y\n1,2\nnan,2", "line 3: x is 'nan', which is not a number"),
        ('x,y,name\n1,2,"A\n3,4,B\n5,6,C"', "line 2: a quote that opens here"),
        ("x;y\n1,5;2\n1.234;2", "line 3: x is '1.234', which can be read two ways"),
        ("x\ty\n1\t2\n1,234\t2", "line 3: x is '1,234', which can be read two ways"),
        ("lat,lon\n122,37", "line 2: latitude is 122"),
        ("lat,latitude,lon\n1,1,1", "line 1: 'lat' and 'latitude' are both"),
        ("x,y,lat,lon\n1,1,1,1", "line 1: there are both x and y"),
        ("x,y,demand\n0,0,0\n1,1,2", "line 2: 'day' has demands, so it needs --capacity"),
        ("x,y,demand,capacity\n0,0,,5\n1,1,2\n2,2,", "line 4: demand is empty"),
        ("x,y,demand,capacity\n0,0,,5\n1,1,2,6", "line 3: capacity is 6, but was 5"),
        ("x,y,demand,prize\n0,0,0,0", "has both demand and prize"),
        ("x,y,capacity\n0,0,5", "has a capacity, but its columns make it tsp"),
        ("x,y,service (h)\n0,0,1", "its unit of time needs --speed"),
        ("lat,lon,latest\n0,0,9:00", "needs --speed"),
        ("lat,lon,latest,speed\n0,0,17,30", "may be hours or minutes"),
        ("instance,x,y\na,0,0\n,1,1", "line 3: instance is empty"),
        (",A,B,C\nA,0,1,\nB,1,0,1\nC,1,1,0", "line 2: the distance from 'A' to 'C' is empty"),
        (",A,B,C\nA,0,1,1\nB,1,0,1", "line 1: 'C' has a column and no row"),
        (",A,B\nA,0,1\nB,1,0\nD,1,1", "line 4: 'D' is not among the columns"),
    ],
)
def test_an_unclear_table_gets_its_file_line_and_cause(read, text, message):
    with pytest.raises(FileError, match=r"day\.csv, ") as caught:
        read(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"features": [FEATURES[0], {"geometry": None}]},
            "feature 2: its geometry must be a Point",
        ),
        ({"features": FEATURES, "crs": {"properties": {"name": "EPSG:28992"}}}, "WGS 84"),
        ({}, "must be a FeatureCollection"),
    ],
)
def test_unclear_geojson(read, fields, message):
    with pytest.raises(FileError, match=message):
        read(json.dumps({"type": "FeatureCollection"} | fields), "day.geojson")


def test_a_limit_that_nothing_honours_is_refused(read):
    with pytest.raises(InvalidRequestError, match="--capacity would be ignored"):
        read("x,y\n0,0", capacity=3)


def test_tsplib_headers_that_the_sections_imply(tmp_path):
    text = "EDGE_WEIGHT_TYPE EUC_2D\nCAPACITY 5\nNODE_COORD_SECTION:\n1 0 0\n2 3 4\n"
    text += "DEMAND_SECTION\n1 0\n2 4"
    (tmp_path / "bare.vrp").write_text(text)
    fleet = read_instance(tmp_path / "bare.vrp")
    assert (fleet.demands.tolist(), fleet.capacity) == ([0, 4], 5)


@pytest.mark.parametrize(("delimiter", "mark"), [",.", ";,", ";.", "\t,"])
def test_a_matrix_with_shuffled_rows_and_missing_roads(read, delimiter, mark):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((40, 40)) < 0.02, np.inf, rng.integers(1, 9000, (40, 40)) / 8)
    np.fill_diagonal(values, 0)
    rows = [[f"s{i}", *(str(x).replace(".", mark) for x in values[i])] for i in rng.permutation(40)]
    lines = map(delimiter.join, [["", *(f"s{i}" for i in range(40))], *rows])
    assert (read("\n".join(lines))[0].places.values == values).all()


def test_features_with_properties_of_their_own_keep_their_values(read):
    features = [feature(f"s{i}", i, i, i) for i in range(50)]
    for i, each in enumerate(features):
        each["properties"] = {f"tag {i}": "x"} | each["properties"]
    text = json.dumps({"type": "FeatureCollection", "features": features})
    assert read(text, "a.geojson", max_length=9)[0].prizes.tolist() == [*range(50)]


def test_a_matrix_with_its_labels_in_another_column(read):
    (instance,) = read("C,from,A,B\n2,A,0,1\n4,B,3,0\n0,C,5,6")
    assert instance.stop_ids == ("C", "A", "B")
    assert instance.places.values.tolist() == [[0, 5, 6], [2, 0, 1], [4, 3, 0]]
