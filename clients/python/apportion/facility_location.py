"""Facility location as callers build it. `protos/apportion/v1/solver.proto` documents each
field."""

import operator
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from apportion.instances import Instance
from apportion.places import Floats, Matrix, Places, as_places, vector


class FacilityLocation(Instance):
    """Open the sites that serve the customers at the least cost. In place of their places, `costs`
    may give a row for each customer and a column for each site."""

    problem = "facility_location"

    def __init__(
        self,
        customers: Places | ArrayLike | None = None,
        *,
        sites: Places | ArrayLike | None = None,
        costs: ArrayLike = (),
        demands: ArrayLike = (),
        opening_costs: ArrayLike = (),
        site_count: int | None = None,
        required_sites: Iterable[int] = (),
        customer_ids: Iterable[str] = (),
        site_ids: Iterable[str] = (),
        id: str = "",
        weight: float = 1.0,
    ) -> None:
        self.customers = None if customers is None else as_places(customers)
        self.sites = None if sites is None else as_places(sites)
        self.demands = vector("demands", demands)
        self.opening_costs = vector("opening_costs", opening_costs)
        table = np.asarray(costs, np.float64)
        if table.ndim == 2:
            if not len(self.opening_costs) and site_count is not None:
                self.opening_costs = np.zeros(table.shape[1])
            if table.shape[1] != len(self.opening_costs):
                counts = f"{table.shape[1]} columns and opening_costs has {len(self.opening_costs)}"
                raise ValueError(f"costs has {counts} entries; each site needs one")
            table = table.ravel()
        self.costs = vector("costs", table)
        self.site_count = None if site_count is None else operator.index(site_count)
        self.required_sites = tuple(map(operator.index, required_sites))
        self.customer_ids, self.site_ids = tuple(map(str, customer_ids)), tuple(map(str, site_ids))
        self.id, self.weight = id, float(weight)

    @property
    def site_places(self) -> Places | None:
        return self.customers if self.sites is None else self.sites

    @property
    def site_labels(self) -> tuple[str, ...]:
        are_customers = self.customers is not None and self.sites is None
        return self.site_ids or self.customer_ids * are_customers

    @property
    def table(self) -> Floats | None:
        """[customers, sites], if the distances are given as numbers. A matrix's diagonal is 0."""
        if self.customers is None:
            return self.costs.reshape(self.shape)
        if isinstance(self.customers, Matrix):
            np.fill_diagonal(table := self.customers.values.copy(), 0)
            return table
        return None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of customers and of sites."""
        if self.customers is None or self.site_places is None:
            return len(self.costs) // max(len(self.opening_costs), 1), len(self.opening_costs)
        return len(self.customers), len(self.site_places)
