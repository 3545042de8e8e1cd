"""Checks the numbers of a facility location instance."""

from collections.abc import Callable
from functools import partial

import numpy as np

from apportion.facility_location import FacilityLocation
from apportion.places import Floats, Matrix, Rounding
from apportion_models.facility_location.names import customer_name, site_name
from apportion_models.routing.validate import validate_places
from apportion_models.validation import LARGEST, MAX_SIZE, infeasible, invalid
from apportion_models.verification import number


def validate_location(instance: FacilityLocation) -> None:
    if (instance.customers is None) == (not len(instance.costs)):
        raise invalid("give either customers or costs")
    if instance.customers is None:
        _validate_costs(instance)
    else:
        _validate_places(instance)
    customers, sites = instance.shape
    for field, count, kind in (
        *((name, customers, "customer") for name in ("demands", "customer_ids")),
        *((name, sites, "site") for name in ("opening_costs", "site_ids")),
    ):
        if (given := len(getattr(instance, field))) not in (0, count):
            raise invalid(
                f"{field} has {given} entries, and there are {count} {kind}s; each needs one"
            )
    _require_amounts("demand", instance.demands, partial(customer_name, instance))
    _require_amounts("opening cost", instance.opening_costs, partial(site_name, instance))
    _validate_choice(instance, sites)
    if (table := instance.table) is not None:
        _validate_table(instance, table)


def _validate_costs(instance: FacilityLocation) -> None:
    if instance.sites is not None:
        raise invalid("sites is set beside costs, whose columns are the sites; give one of them")
    entries, sites = len(instance.costs), len(instance.opening_costs)
    if not sites or entries % sites:
        counts = f"costs has {entries} entries and opening_costs has {sites}"
        raise invalid(f"{counts}; each customer needs a row with an entry for each opening cost")
    if max(instance.shape) > MAX_SIZE:
        shape = "{} customers and {} sites".format(*instance.shape)
        raise invalid(f"costs has {shape}; the most is {MAX_SIZE} of each")


def _validate_places(instance: FacilityLocation) -> None:
    customers, sites = instance.customers, instance.sites
    for field, places in (("customers", customers), ("sites", sites)):
        if places is not None:
            validate_places(places, partial(customer_name, instance), field=field)
    rules = [(type(each), getattr(each, "rounding", None)) for each in (customers, sites)]
    if rules[0][1] == Rounding.GEO:
        raise invalid("customers.points.rounding is GEO, which is for routes; use lat_lng")
    if sites is not None and (isinstance(sites, Matrix) or rules[0] != rules[1]):
        raise invalid(
            "customers and sites must both be lat_lng, or both be points with one rounding; "
            "for other distances, give costs"
        )


def _require_amounts(name: str, values: Floats, name_of: Callable[[int], str]) -> None:
    if not (good := (values >= 0) & (values <= LARGEST)).all():
        bad = int(good.argmin())
        raise invalid(
            f"the {name} of {name_of(bad)} is {number(values[bad])}; "
            f"it must be from 0 to {LARGEST:g}"
        )


def _validate_choice(instance: FacilityLocation, sites: int) -> None:
    count, required = instance.site_count, instance.required_sites
    if count is None and not len(instance.opening_costs):
        raise invalid("give opening_costs, site_count or both; with neither, every site would open")
    if count is not None and not 1 <= count <= sites:
        raise invalid(f"site_count is {count}; it must be from 1 to {sites}, the number of sites")
    for index, site in enumerate(required):
        if not 0 <= site < sites:
            raise invalid(
                f"required_sites[{index}] is {site}; it must be a site from 0 to {sites - 1}"
            )
    if count is not None and len({*required}) > count:
        raise infeasible(f"required_sites has {len({*required})} sites, and site_count is {count}")


def _validate_table(instance: FacilityLocation, table: Floats) -> None:
    if table.min() >= 0 and table.max() <= LARGEST:
        return
    is_missing = table == np.inf
    if not (good := (table >= 0) & (table <= LARGEST) | is_missing).all():
        customer, site = divmod(int(good.argmin()), table.shape[1])
        raise invalid(
            f"the distance from {customer_name(instance, customer)} to {site_name(instance, site)} "
            f"is {number(table[customer, site])}; it must be from 0 to {LARGEST:g}, or infinity"
        )
    if (alone := is_missing.all(axis=1)).any():
        raise infeasible(f"no site can serve {customer_name(instance, int(alone.argmax()))}")
