"""Times as people write them. At 60 units an hour, a minute is one unit of length."""

import math

import pytest

from apportion import FileError

NEVER = math.inf


def windows(read, *cells, heading="window"):
    rows = "".join(f'{stop},0,"{cell}"\n' for stop, cell in enumerate(cells))
    (fleet,) = read(f"x,y,{heading}\n{rows}", speed=60)
    return [*zip(fleet.window_starts / 60, fleet.window_ends / 60, strict=True)]


@pytest.mark.parametrize(
    ("cell", "hours"),
    [
        ("1:00-5:00 PM", (13, 17)),
        ("9:00-5:00 PM", (9, 17)),
        ("11-1pm", (11, 13)),
        ("12:00-1:30 p.m.", (12, 13.5)),
        ("9 AM to 5:00", (9, 17)),
        ("12am-12pm", (0, 12)),
        ("10:00-2:00 AM", (22, 26)),
        ("0900-1200", (9, 12)),
        ("22:00-6:00", (22, 30)),
        ("23:00-25:30", (23, 25.5)),
        ("04:00-05:00", (4, 5)),
        ("8:00-12:30", (8, 12.5)),
        ("480-1080", (8, 18)),
        ("8h-12h", (8, 12)),
        ("-17:00", (0, 17)),
    ],
)
def test_a_window(read, cell, hours):
    assert windows(read, "", cell) == [(0, NEVER), hours]


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (
            ["22:00-06:00", "00:30-03:00", "23:00-01:00", "21:00-23:00", "-01:00", "02:00-", ""],
            [(22, 30), (24.5, 27), (23, 25), (21, 23), (0, 25), (26, NEVER), (0, NEVER)],
        ),
        (["22:00-06:00", "00:00-23:59", "-23:00"], [(22, 30), (0, NEVER), (0, 23)]),
        (["04:00-14:00", "22:00-06:00"], [(4, 14), (0, 6)]),
        (["08:00-18:00", "07:00-07:30", "19:00-20:00"], [(8, 18), (7, 7.5), (19, 20)]),
        (["3:00-11:00", "4:00-5:00"], [(3, 11), (4, 5)]),
        (["", "04:00-06:00", "09:00-12:00"], [(0, NEVER), (4, 6), (9, 12)]),
        (["0800-1800", "900-1200"], [(8, 18), (9, 12)]),
    ],
)
def test_the_depots_hours_say_which_day_a_window_is_on(read, cells, hours):
    assert windows(read, *cells) == hours


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["", "900-1200"], "line 3: a window has 1200, which may be a time of day or minutes"),
        (["", "1310-1740"], "may be a time of day or minutes"),
        (["", "9-12"], "may be hours or minutes"),
        (["8:00-18:00", "9-12"], "line 3: a window has 9, which may be hours or minutes"),
        (["", "28800-61200"], "may be seconds or minutes"),
        (["", "9:00-5:00"], "line 3: the window 9:00-5:00 ends before it starts"),
        (["", "9:00-12:00", "1:00-5:00"], "line 4: a window has 1:00, which may be in the morning"),
        (["8am-6pm", "1:00-5:00"], "may be in the morning or the afternoon"),
        (["", "13:00 AM-5pm"], "not a time of day"),
        (["", "22:00-23:55", "00:15-03:00"], "line 4: the window 00:15-03:00 may be before or"),
        (["", "23:00-01:00", "00:30-02:00"], "give the depot a window"),
        (["22:00-", "00:30-02:00"], "give the depot a window"),
        (["05:00-23:00", "22:00-06:00"], "is open twice"),
    ],
)
def test_a_time_that_can_be_read_two_ways_is_refused(read, cells, message):
    with pytest.raises(FileError, match=message):
        windows(read, *cells)


def test_a_headings_unit_settles_bare_numbers(read):
    assert windows(read, "", "900-1200", heading="window (min)")[1] == (15, 20)
    assert windows(read, "", "9-12", heading="Window [h]")[1] == (9, 12)
    assert windows(read, "", "28800-61200", heading="window_s")[1] == (8, 17)


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("service", "90"),
        ("service", "1.5 h"),
        ("service", "1:30"),
        ("service_minutes", "90 min"),
        ("Service time (s)", "5400"),
        ("serviceTimeInHours", "1.5"),
    ],
)
def test_a_service_time(read, heading, cell):
    assert read(f"x,y,{heading}\n0,0\n1,1,{cell}", speed=60)[0].service_times.tolist() == [0, 90]


@pytest.mark.parametrize("cell", ["10:00", "2pm", "10 kg"])
def test_an_unclear_service_time_is_refused(read, cell):
    with pytest.raises(FileError, match=f"line 3: service_time is '{cell}'"):
        read(f"x,y,service\n0,0\n1,1,{cell}", speed=60)
