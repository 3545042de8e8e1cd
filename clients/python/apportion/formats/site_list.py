"""Makes facility location instances of a table with a row for each customer or site."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

from apportion.facility_location import FacilityLocation
from apportion.formats.columns import OF_SITES, field_of, find_columns
from apportion.formats.limits import Limits
from apportion.formats.lists import Cells, by_instance, numbers_in, rows_of
from apportion.formats.table import Table

_TEXT = ("instance", "name", "id", "role", "required")
_ROLES = {
    **dict.fromkeys(("customer", "client", "store", "shop"), (True, False)),
    **dict.fromkeys(("site", "facility", "warehouse", "depot", "candidate"), (False, True)),
    "both": (True, True),
}
"""Whether a row is a customer, and whether it is a site."""
_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "x"), True) | dict.fromkeys(
    ("no", "n", "false", "0", ""), False
)


def is_site_list(table: Table, limits: Limits) -> bool:
    """Of a table that has coordinates."""
    fields = {field_of(heading, limits, OF_SITES) for heading in table.header.cells}
    return limits.site_count is not None or not fields.isdisjoint(("opening_cost", "site_count"))


def read_site_list(table: Table, limits: Limits) -> list[FacilityLocation]:
    columns, rows = find_columns(table, limits, OF_SITES), rows_of(table, limits, OF_SITES, "site")
    numbers, groups = numbers_in(table, columns, rows, _TEXT), by_instance(table, columns, rows)
    return [_instance(Cells(table, columns, numbers, own), id) for id, own in groups.items()]


def _instance(cells: Cells, id: str) -> FacilityLocation:
    are_customers, are_sites = _roles(cells)
    customers, sites = (
        replace(cells, rows=[*compress(cells.rows, each)]) for each in (are_customers, are_sites)
    )
    if not (customers.rows and sites.rows):
        raise cells.table.error(
            cells.rows[0], f"{id!r} has no {'site' if customers.rows else 'customer'}"
        )
    required = _words(cells, "required", _ANSWERS)
    for field, kind, given, allowed in (
        ("required", "site", required, are_sites),
        ("opening_cost", "site", _is_positive(cells, "opening_cost"), are_sites),
        ("demand", "customer", _is_positive(cells, "demand"), are_customers),
    ):
        for row, is_given, is_allowed in zip(cells.rows, given, allowed, strict=True):
            if is_given and not is_allowed:
                raise cells.table.error(row, f"{field} is set, but this row is not a {kind}")
    return FacilityLocation(
        customers.places(),
        sites=None if are_customers == are_sites else sites.places(),
        demands=customers.read("demand") if any(customers.of("demand")) else (),
        opening_costs=sites.read("opening_cost") if any(sites.of("opening_cost")) else (),
        site_count=_site_count(cells),
        required_sites=compress(range(len(sites.rows)), compress(required, are_sites)),
        customer_ids=_labels(customers),
        site_ids=_labels(sites),
        id=id,
    )


def _roles(cells: Cells) -> tuple[list[bool], list[bool]]:
    """Without a column for them: a row is a site if it has an opening cost, or none has. It is a
    customer unless it is a site with no demand, where others have one."""
    if "role" in cells.columns:
        roles = _words(cells, "role", _ROLES)
        return [each[0] for each in roles], [each[1] for each in roles]
    costs, demands = cells.of("opening_cost"), cells.of("demand")
    has_costs, has_demands = any(costs), any(demands)
    customers = [
        bool(demand) or not (cost and has_demands)
        for cost, demand in zip(costs, demands, strict=True)
    ]
    return customers, [bool(cost) or not has_costs for cost in costs]


def _words[Meaning](cells: Cells, field: str, meanings: Mapping[str, Meaning]) -> list[Meaning]:
    for row, cell in zip(cells.rows, words := cells.of(field), strict=True):
        if cell.casefold() not in meanings:
            choices, heading = ", ".join(filter(None, meanings)), cells.columns[field].heading
            advice = f"write one of {choices}, or use --ignore-column {heading!r}"
            raise cells.table.error(row, f"{field} is {cell[:40]!r}; {advice}")
    return [meanings[cell.casefold()] for cell in words]


def _is_positive(cells: Cells, field: str) -> list[bool]:
    return [bool(cell.strip("0.,")) for cell in cells.of(field)]


def _site_count(cells: Cells) -> int | None:
    filled = replace(cells, rows=[*compress(cells.rows, cells.of("site_count"))])
    if not filled.rows:
        return None
    counts = filled.read("site_count")
    if (bad := (counts != counts[0]) | (counts % 1 != 0)).any():
        raise cells.table.error(
            filled.rows[bad.argmax()], "site_count must be one whole number for the instance"
        )
    return int(counts[0])


def _labels(cells: Cells) -> list[str]:
    labels = [name or id for name, id in zip(cells.of("name"), cells.of("id"), strict=True)]
    return labels if any(labels) else []
