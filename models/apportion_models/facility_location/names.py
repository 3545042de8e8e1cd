"""What messages call customers and sites."""

from apportion.facility_location import FacilityLocation


def customer_name(instance: FacilityLocation, customer: int) -> str:
    return f"customer {customer}{_label(instance.customer_ids, customer)}"


def site_name(instance: FacilityLocation, site: int) -> str:
    return f"site {site}{_label(instance.site_labels, site)}"


def _label(labels: tuple[str, ...], index: int) -> str:
    return f" ({labels[index][:60]!r})" if index < len(labels) else ""
