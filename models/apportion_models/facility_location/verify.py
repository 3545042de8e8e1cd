"""Assigns the customers to a choice of sites, and scores it on the caller's own numbers. It shares
no code with the kernels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from apportion.facility_location import FacilityLocation
from apportion.places import Floats, LatLng, Places, Points
from apportion_models.facility_location.names import customer_name, site_name
from apportion_models.routing.legs import joined, leg_lengths
from apportion_models.verification import BrokenConstraintError

Sites = NDArray[np.int64]


class Verified(NamedTuple):
    objective: float
    assigned: Sites


def verify_sites(instance: FacilityLocation, opened: Sites) -> Verified:
    if not len(opened) or len(np.unique(opened)) < len(opened):
        raise BrokenConstraintError("no site is open, or one is opened twice")
    if instance.site_count not in (None, len(opened)):
        raise BrokenConstraintError(f"{len(opened)} sites are open, not {instance.site_count}")
    if closed := {*instance.required_sites} - {*opened.tolist()}:
        raise BrokenConstraintError(f"{site_name(instance, min(closed))} is required, and closed")
    assigned, distances = _assign(instance, opened)
    if (unserved := np.isinf(distances)).any():
        name = customer_name(instance, int(unserved.argmax()))
        raise BrokenConstraintError(f"no open site can serve {name}")
    service = (distances * instance.demands if len(instance.demands) else distances).sum()
    opening = instance.opening_costs[opened].sum() if len(instance.opening_costs) else 0
    return Verified(float(service + opening), assigned)


def _assign(instance: FacilityLocation, opened: Sites) -> tuple[Sites, Floats]:
    customers = np.arange(instance.shape[0])
    if (table := instance.table) is not None:
        assigned = opened[table[:, opened].argmin(axis=1)]
        return assigned, table[customers, assigned]
    assert instance.customers is not None
    assert instance.site_places is not None
    places = joined([instance.customers, instance.site_places])
    assert places is not None
    points = _in_space(places)
    # The tree would compare a customer with each of many sites at one address.
    addresses, firsts = np.unique(points[len(customers) + opened], axis=0, return_index=True)
    assigned = opened[firsts[KDTree(addresses).query(points[customers])[1]]]
    return assigned, leg_lengths(places, customers, len(customers) + assigned)


def _in_space(places: Places) -> Floats:
    """Points whose straight distances are in the same order as the real ones."""
    if isinstance(places, Points):
        return np.column_stack([places.x, places.y])
    assert isinstance(places, LatLng)
    north, east = np.radians([places.latitude, places.longitude])
    return np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )
