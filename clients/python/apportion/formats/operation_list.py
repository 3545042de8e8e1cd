"""Makes job shops of a table with a row for each operation."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from apportion.formats.columns import OF_JOBS, field_of, find_columns
from apportion.formats.limits import Limits
from apportion.formats.lists import Cells, by_instance, numbers_in, rows_of
from apportion.formats.table import Row, Table
from apportion.job_shop import Job, JobShop

_TEXT = ("instance", "job", "machine")


def is_operations_header(limits: Limits, rows: Sequence[Row]) -> bool:
    return {field_of(heading, limits, OF_JOBS) for heading in rows[0].cells} >= {"job", "machine"}


def read_operation_list(table: Table, limits: Limits) -> list[JobShop]:
    columns = find_columns(table, limits, OF_JOBS)
    if "duration" not in columns:
        raise table.error(
            table.header, "there is no duration; name its column, as in --column duration=Hours"
        )
    rows = rows_of(table, limits, OF_JOBS, "operation")
    numbers, groups = numbers_in(table, columns, rows, _TEXT), by_instance(table, columns, rows)
    return [_shop(Cells(table, columns, numbers, own), id) for id, own in groups.items()]


def _shop(cells: Cells, id: str) -> JobShop:
    """A job's operations are in the order of their steps, or else of their rows."""
    jobs, machines, durations = (
        cells.of("job"),
        cells.of("machine"),
        cells.read("duration").tolist(),
    )
    _check_labels(cells, "job", jobs)
    _check_labels(cells, "machine", machines)
    steps = cells.read("step").tolist() if "step" in cells.columns else range(len(jobs))
    numbers = {label: number for number, label in enumerate(dict.fromkeys(machines))}
    of_job = defaultdict[str, list[int]](list)
    for index, label in enumerate(jobs):
        of_job[label].append(index)
    for label, own in of_job.items():
        own.sort(key=steps.__getitem__)
        for earlier, later in pairwise(own):
            if steps[earlier] == steps[later]:
                cause = (
                    f"job {label[:60]!r} has step {steps[later]:g} twice; each runs on one machine"
                )
                raise cells.table.error(cells.rows[later], cause)
    return JobShop(
        (
            Job([numbers[machines[i]] for i in own], [durations[i] for i in own], label)
            for label, own in of_job.items()
        ),
        machine_ids=numbers,
        id=id,
    )


def _check_labels(cells: Cells, field: str, labels: list[str]) -> None:
    """To take two spellings of one machine for two machines would give a schedule that cannot
    run."""
    spellings: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        plain = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        if not label:
            cause = f"{field} is empty; each row needs one"
        elif (earlier := spellings.setdefault(plain, label)) != label:
            both = f"{field} is {label[:60]!r} here and {earlier[:60]!r} above"
            cause = f"{both}; spell them alike if they are one, or else clearly apart"
        else:
            continue
        raise cells.table.error(cells.rows[labels.index(label)], cause)
