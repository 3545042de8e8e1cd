import csv
import io
import json

import numpy as np
import pytest

from apportion import (
    FacilityLocation,
    FileError,
    Job,
    JobShop,
    LatLng,
    Limits,
    read_instance,
    read_request,
)
from apportion.formats.answers import to_csv, to_geojson

JOBS = [((0, 1), (3, 2)), ((1, 0), (2, 4))]
TAILLARD = "Nb of jobs, Nb of Machines\n 2 2 1 1 7 7\nTimes\n3 2\n2 4\nMachines\n1 2\n2 1\n"


@pytest.fixture
def read(tmp_path):
    def read(name, text, **limits):
        (tmp_path / name).write_bytes(text.encode())
        return read_instance(tmp_path / name, Limits(**limits))

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "2 2\n0 3 1 2\n1 2 0 4\n"),
        ("ft02", "# Two jobs\r\n\r\n 2\t2 \r\n1 3 2 2\r\n2 2 1 4"),
        ("a.txt", TAILLARD),
        ("a.csv", "job,machine,duration\nA,saw,3\nB,drill,2\nA,drill,2\nB,saw,4\n"),
        (
            "a.csv",
            "Job ID;Work centre;Step;Processing time (min)\n"
            "A;saw;10;3,0\nB;saw;20;4\nA;drill;20;2\nB;drill;10;2\n",
        ),
    ],
)
def test_each_layout_gives_the_same_job_shop(read, name, text):
    assert [job[:2] for job in read(name, text).jobs] == JOBS


def test_a_taillard_file_may_hold_several(tmp_path):
    (path := tmp_path / "tai.txt").write_text(TAILLARD * 2)
    assert [each.id for each in read_request([path]).instances] == ["tai-1", "tai-2"]


@pytest.mark.parametrize(
    "text",
    [
        "2 3\ncapacity 7.\n50 9\n4\n1 2\n5 3\n4\n6 5 6\n",
        "FILE: tiny\n2 3 0\n1 7 1 3 5\n2 9 2 4 6\n",
    ],
)
def test_both_layouts_give_the_same_table(read, text):
    instance = read("cap", text)
    assert (instance.table.tolist(), [*instance.opening_costs]) == (
        [[1, 2], [3, 4], [5, 6]],
        [7, 9],
    )
    assert not len(instance.demands)


def test_a_graph_gives_shortest_paths_by_the_last_of_each_edge(read):
    instance = read("pmed.txt", "4 4 2\n1 2 1\n2 3 5\n2 1 7\n3 4 0\n")
    assert (instance.table[0].tolist(), instance.site_count) == ([0, 7, 12, 12], 2)


def test_a_list_with_roles(read):
    text = "Name,Type,Lat,Lon,Demand,Fixed cost,Must open\n"
    text += "A,customer,1,2,5,,\nB,Site,3,4,,70,yes\nC,both,5,6,1,80,\n"
    instance = read("a.csv", text)
    assert (instance.customer_ids, instance.site_ids) == (("A", "C"), ("B", "C"))
    assert ([*instance.demands], [*instance.opening_costs]) == ([5, 1], [70, 80])
    assert ([*instance.sites.latitude], instance.required_sites) == ([3, 5], (0,))


def test_without_roles_the_filled_cells_decide(read):
    instance = read("a.csv", "x,y,demand,opening_cost\n0,0,5,\n1,0,,70\n2,0,1,80\n")
    assert ([*instance.customers.x], [*instance.sites.x]) == ([0, 2], [1, 2])


def test_a_site_count_makes_any_list_of_places_one_of_sites(read):
    instance = read("a.csv", "x,y\n0,0\n1,0\n", site_count=1)
    assert (instance.site_count, instance.shape, instance.sites) == (1, (2, 2), None)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "3 2\n0 3 1 2\n1 2 0 4\n", "line 1: this says 3 jobs, and 2 lines follow"),
        ("a.txt", "2 2\n0 3 1 2\n1 2 5 4\n", "line 3: there is no machine 5"),
        ("a.txt", "2 2\n0 3 1 2\n1 2 0\n", "line 3: a job needs a machine and a duration"),
        ("a.txt", "2 2\n0 3 1 x\n1 2 0 4\n", "line 2: expected numbers"),
        ("a.txt", TAILLARD[:-4], "line 2: expected the line Times"),
        ("a.txt", "FILE: a\n2 3 0\n1 7 1 3 5\n", "only 5 of the 10 numbers"),
        ("a.txt", "3 1 1\n1 4 2\n", "line 2: edge 1 needs two vertices"),
        ("a.txt", "900000 1 1\n1 2 2\n", "the most is 5,000"),
        (
            "a.csv",
            "job,machine,time\nA,saw,1\nB,Saw.,1\n",
            "line 3: machine is 'Saw.' here and 'saw'",
        ),
        ("a.csv", "job,machine\nA,saw\n", "there is no duration"),
        ("a.csv", "job,machine,duration\nA,,3\n", "line 2: machine is empty"),
        (
            "a.csv",
            "job,machine,duration,step\nA,a,3,1\nA,b,3,1\n",
            "line 3: job 'A' has step 1 twice",
        ),
        ("a.csv", "job,machine,duration,due date\nA,a,3,9\n", "look like constraints.*'due date'"),
        ("a.csv", "x,y,opening_cost,capacity\n0,0,1,9\n", "look like constraints.*'capacity'"),
        ("a.csv", "x,y,opening_cost,role\n0,0,1,hub\n", "line 2: role is 'hub'"),
        ("a.csv", "x,y,opening_cost,required\n0,0,1,\n1,1,,yes\n", "line 3: required is set"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(read, name, text, cause):
    with pytest.raises(FileError, match=cause):
        read(name, text)


def rows_of(solver, *batch):
    text = to_csv([*zip(batch, solver.solve(batch).results, strict=True)])
    return [*csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))]


def test_a_schedule_is_written_with_its_labels_as_text(solver):
    shop = JobShop([Job(*JOBS[0], "=1+1"), JOBS[1]], machine_ids=["@saw", "drill"])
    rows = [
        [row[name] for name in ("job", "machine", "start", "end")] for row in rows_of(solver, shop)
    ]
    assert rows[::3] == [["'=1+1", "'@saw", "0.0", "3.0"], ["1", "'@saw", "3.0", "7.0"]]


def test_sites_and_their_customers_are_written(solver):
    instance = FacilityLocation(
        LatLng([50, 51, 52], [4, 4, 4]), site_count=1, customer_ids=["a", "=b", "c"]
    )
    rows = rows_of(solver, instance, JobShop(JOBS))[:4]
    assert [(row["status"], row["name"], row["site_name"]) for row in rows] == [
        ("open", "", "'=b"),
        *(("served", name, "'=b") for name in ("a", "'=b", "c")),
    ]
    site, *served = json.loads(to_geojson([(instance, solver.solve([instance]).results[0])]))[
        "features"
    ]
    assert site["geometry"]["coordinates"] == [4, 51]
    assert np.array_equal([each["properties"]["site"] for each in served], [1, 1, 1])
