"""Time windows on any clock, and messages in the caller's terms."""

import numpy as np
import pytest

from apportion import Matrix, Status, VehicleRouting, read_instance
from apportion.formats.limits import Limits


def chain(n, start, slack, depot_opens):
    """One vehicle can drive 0, 1, 2 and so on, if stop 2 gives it time to come from stop 1."""
    opens, closes = np.full(n, start), np.full(n, start + 1e6)
    opens[0], opens[1] = depot_opens, start + 1000.1
    closes[1], closes[2], opens[2] = opens[1], start + 1600.6 + slack, start + 1100
    roads, loads = Matrix(np.full((n, n), 600.5)), np.zeros(n)
    return VehicleRouting(roads, loads, 0, max_vehicles=1, window_starts=opens, window_ends=closes)


@pytest.mark.parametrize("start", [0.0, 86_400.0, 1.7e9])
@pytest.mark.parametrize("has_hours", [False, True])
@pytest.mark.parametrize("n", [4, 15])
def test_a_tolerance_does_not_depend_on_where_the_clock_starts(solver, start, has_hours, n):
    batch = [chain(n, start, slack, start * has_hours) for slack in (0, -1e-4, -1.5)]
    solved = [result.status == Status.SOLVED for result in solver.solve(batch).results]
    assert solved == [True, False, False]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "D,0,0,12:30 PM-6 PM\nA,0,9,9am-1pm",
            "line 3) cannot be reached before its window ends at 1:00 PM",
        ),
        (
            "D,0,0,22:00-01:00\nA,0,9,23:00-00:55",
            "(day.csv, line 2), whose window ends at 01:00 the next day",
        ),
        (
            "D,0,0,\nA,0,9,0-70 min",
            "stop 'A' (day.csv, line 3) cannot be reached before its window ends at 70 min",
        ),
        ("D,0,0,\nA,0,9,,-2", "the service time of stop 'A' (day.csv, line 3) is -2 min"),
    ],
)
def test_a_message_has_the_stops_name_its_row_and_its_time(solver, tmp_path, rows, message):
    (tmp_path / "day.csv").write_text(f"name,x,y,window,service\n{rows}")
    instance = read_instance(tmp_path / "day.csv", Limits(speed=5.3))
    assert message in solver.solve([instance]).results[0].message


def test_a_message_has_the_callers_label(solver):
    instance = VehicleRouting([[0, 0], [1, 1]], [0, 7], 5, stop_ids=["D", "A"])
    (result,) = solver.solve([instance]).results
    assert result.message == "stop 1 ('A') has a demand of 7, over capacity 5"
