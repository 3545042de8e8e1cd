"""Units, unknown columns, the depot's row, matrices with no labels, and flags."""

import json

import pytest

from apportion import FileError, InvalidRequestError, Limits, Rounding, read_instance, read_request
from tests.clients.cli.test_commands import run
from tests.clients.python.test_files import FLEET, TOUR
from tests.clients.python.test_tables import feature


@pytest.mark.parametrize(
    ("headings", "cells", "field", "value"),
    [
        ("lat,lon,Demand (t),Capacity (kg)", "1,2500", "capacity", 2.5),
        ("lat,lon,weight_lb,capacity_kg", "1,0.45359237", "capacity", 1),
        ("lat,lon,Demand (pallets),Capacity", "1,8", "capacity", 8),
        ("lat,lon,prize,Max length [km]", "1,12", "max_length", 12_000),
        ("x (m),y (m),prize,max_length_km", "1,12", "max_length", 12_000),
        ("lat,lon,prize (kg),min_prize (t)", "1,2", "min_prize", 2000),
        ("lat,lon,Penalty (km)", "1.5", "penalties", [0, 1500]),
        ("lat,lon,service,speed (mph)", "60,10", "service_times", [0, 16093.44]),
        ("x (m),y (m),service,speed (km/h)", "60,10", "service_times", [0, 10_000]),
    ],
)
def test_units_are_converted(read, headings, cells, field, value):
    (instance,) = read(f"{headings}\n0,0\n1,1,{cells}")
    assert getattr(instance, field) == pytest.approx(value)


@pytest.mark.parametrize(
    ("headings", "limits", "message"),
    [
        ("lat,lon,demand (m3),capacity (kg)", {}, "in units that cannot be compared"),
        ("lat,lon,demand (t),capacity (kg)", {"capacity": 3}, "which --capacity may not share"),
        ("lat,lon,penalty (EUR),note", {}, "must be a length"),
        ("x,y,penalty (km),note", {}, "so x must too"),
        ("lat (rad),lon (rad),a,b", {}, "must be in degrees"),
    ],
)
def test_units_that_cannot_be_converted_are_refused(read, headings, limits, message):
    with pytest.raises(FileError, match=message):
        read(f"{headings}\n0,0\n1,1,1,1", **limits)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Deliver before", "720"),
        ("Pallets", "3"),
        ("orderVolume", "3"),
        ("Gewicht", "3"),
        ("Demnad", "3"),
        ("Size (kg)", "3"),
        ("Skills", "fridge"),
        ("Quand", "9:00-12:00"),
        ("Notes", "9-11am"),
        ("Colis", "12 kg"),
    ],
)
def test_an_unknown_column_that_looks_like_a_constraint_is_refused(tmp_path, heading, cell):
    (table := tmp_path / "a.csv").write_text(f"x,y,{heading}\n0,0\n1,1,{cell}")
    features = [feature("a", 0, 0, None), feature("b", 1, 1, None)]
    features[1]["properties"][heading] = cell
    document = {"type": "FeatureCollection", "features": features}
    (points := tmp_path / "a.geojson").write_text(json.dumps(document))
    for path in (table, points):
        with pytest.raises(FileError, match="look like constraints") as caught:
            read_instance(path)
        assert f"--ignore-column {heading!r}" in str(caught.value)
        assert read_instance(path, Limits(ignore_columns=[heading])).problem == "tsp"


def test_a_column_that_only_describes_a_stop_is_noted(tmp_path):
    text = "x,y,Delivery address,Time created,Order no,Pallets\n0,0\n1,1,3 Mill Lane,9:14,77,"
    (tmp_path / "a.csv").write_text(text)
    read_instance(tmp_path / "a.csv", limits := Limits())
    assert limits.notes[0].endswith("not used: Delivery address, Time created, Order no, Pallets")


def test_flags_name_and_ignore_columns(solver, tmp_path):
    (path := tmp_path / "a.csv").write_text("Ost,Nord,Kisten,weight\n0,0\n3,4,2,9\n3,4,2,9")
    named = ["--column=x=Ost", "--column=y=nord", "--column=demand=Kisten", "--capacity=3"]
    done = run("solve", path, *named, "--ignore-column=weight", "--json")
    assert json.loads(done.stdout)["results"][0]["objective"] == 20
    for flags, cause in (
        (named, "'Kisten' and 'weight' are both the demand"),
        ([*named, "--ignore-column=weight", "--ignore-column=b"], "no list of stops has a column"),
        (["--column=size=Kisten"], "the fields are instance, name"),
        (["--column=Kisten"], "write FIELD=HEADING"),
    ):
        done = run("solve", path, *flags)
        assert (done.exit_code, cause in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("name,x,y\nA,0,0\nB,1,1\nDEPOT,2,2", "DEPOT,A,B"),
        ("name,x,y,type\nA,0,0,shop\nYard,1,1,depot\nB,2,2,shop", "Yard,A,B"),
        ("name,x,y,origin\nYard,0,0\nA,1,1,Depot\nB,2,2,Depot", "Yard,A,B"),
        ("name,x,y,demand,capacity\nYard,0,0,0,5\nHome Depot,1,1,2", "Yard,Home Depot"),
        (",A,Depot\nA,0,1\nDepot,2,0", "Depot,A"),
    ],
)
def test_the_depot_is_the_row_that_says_so(read, text, names):
    assert ",".join(read(text)[0].stop_ids) == names


@pytest.mark.parametrize("names", [("Depot", "A", "depot"), ("A", "B", "North depot")])
def test_a_depot_is_never_served_as_a_customer(read, names):
    text = "name,x,y\n" + "".join(f"{name},{i},0\n" for i, name in enumerate(names))
    with pytest.raises(FileError, match=f"line 4: '{names[2]}' looks like a depot"):
        read(text)
    assert read(text, depot="A")[0].stop_ids[0] == "A"


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("0,7,9\n7,0,4\n9,4,0", "012", [[0, 7, 9], [7, 0, 4], [9, 4, 0]]),
        ("Minutes\n999;7,5\n3;999", "01", [[0, 7.5], [3, 0]]),
        (",1,2\n1,0,7\n2,3,0", "12", [[0, 7], [3, 0]]),
        (",7,9\n7,0,4\n9,4,0", "79", [[0, 4], [4, 0]]),
        ("id,7,9\n7,0,4\n9,4,0", "79", [[0, 4], [4, 0]]),
    ],
)
def test_a_matrix_with_numbers_or_nothing_for_labels(read, text, names, values):
    (tour,) = read(text)
    assert ("".join(tour.stop_ids), tour.places.values.tolist()) == (names, values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,2\n1,0,5\n2,5,0", "may be the stops' numbers, or distances"),
        (",7,9\n7,,4\n9,4,", "may be the stops' numbers, or distances"),
        ("A,B\n0,1\n2,0", "line 1 has 'B', and no row is labelled"),
        ("0,0\n1,2\n3,4", "there is no header"),
        ("0,7,9\n7,0,4", "it has 2 rows and 3 columns"),
        ("x,7,9\n7,x,4\n9,4,x", "may be the stops' numbers"),
    ],
)
def test_an_unclear_matrix_is_refused(read, text, message):
    with pytest.raises(FileError, match=message):
        read(text)


def test_flags_reach_every_file_of_a_batch(tmp_path):
    request = {"instances": [{"tsp": {"places": {"points": {"x": [0, 1], "y": [0, 1]}}}}]}
    texts = {
        "a.csv": "name,x,y,demand\nHome,0,0\nA,1,1,2",
        "b.tsp": TOUR,
        "c.vrp": FLEET,
        "d.json": json.dumps(request),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    paths = [tmp_path / name for name in texts]
    batch = read_request(paths, Limits(open=True, capacity=8, rounding=Rounding.TENTHS)).instances
    assert [(each.open, each.places.rounding) for each in batch] == [(True, Rounding.TENTHS)] * 4
    assert (batch[0].capacity, batch[2].capacity) == (8, 8)
    with pytest.raises(InvalidRequestError, match="the file of 'b' makes another stop its depot"):
        read_request(paths, Limits(capacity=8, depot="Home"))


@pytest.mark.parametrize(("name", "rule"), [("X-n3-k1", "NEAREST"), ("CMT6", "NONE")])
def test_a_published_set_keeps_its_rounding(read, name, rule):
    assert read(FLEET.replace("three", name), "a.vrp")[0].places.rounding.name == rule
