"""Job shops and facility location instances, and answers worked out without the product's code."""

import graphlib
import itertools
import math
from collections import defaultdict

import numpy as np

from apportion import FacilityLocation, JobShop, LatLng, Matrix, Points
from tests.distances import leg


def random_job_shop(rng, n, irregular=False):
    """Of n operations. An irregular one has empty and fractional ones, and jobs of any length."""
    count = max(math.isqrt(n), 2)
    if not irregular:
        jobs = [
            (rng.permutation(count), rng.integers(1, 100, count)) for _ in range(n // count or 1)
        ]
        return JobShop(jobs)
    durations = rng.integers(0, 9, n) * rng.choice([1, 0.1, math.pi, 1e9])
    cuts = np.flatnonzero(rng.random(n - 1) < 1 / count) + 1
    return JobShop(
        zip(np.split(3 * rng.integers(count, size=n), cuts), np.split(durations, cuts), strict=True)
    )


def by_machine(shop):
    queues = defaultdict(list)
    for j, job in enumerate(shop.jobs):
        for k, (machine, duration) in enumerate(zip(job.machines, job.durations, strict=True)):
            if duration:
                queues[machine].append((j, k))
    return [*queues.values()]


def ends_by(shop, queues):
    """When each operation ends, with these orders on the machines. It raises on a cycle."""
    waits = {
        (j, k): [(j, k - 1)] * (k > 0)
        for j, job in enumerate(shop.jobs)
        for k in range(len(job.machines))
    }
    for queue in queues:
        for before, after in itertools.pairwise(queue):
            waits[after].append(before)
    ends = {}
    for j, k in graphlib.TopologicalSorter(waits).static_order():
        ends[j, k] = max(map(ends.get, waits[j, k]), default=0) + shop.jobs[j].durations[k]
    return ends


def least_makespan(shop):
    best = math.inf
    for queues in itertools.product(*map(itertools.permutations, by_machine(shop))):
        try:
            best = min(best, max(ends_by(shop, queues).values()))
        except graphlib.CycleError:
            continue
    return best


def assert_schedules(shop, result):
    """Each operation ends just when the order of the starts says that it must."""
    starts = {
        (j, k): start for j, job in enumerate(result.schedule) for k, start in enumerate(job.starts)
    }
    ends = ends_by(shop, [sorted(queue, key=starts.get) for queue in by_machine(shop)])
    assert ends == {(j, k): start + shop.jobs[j].durations[k] for (j, k), start in starts.items()}
    assert result.bound <= result.objective == max(ends.values())


def random_location(rng, places, typical, constrained=False):
    n, options = len(places), {"site_count": math.isqrt(len(places))}
    if not constrained:
        return FacilityLocation(places, **options)
    m, customers = n, places
    if n > 1 and rng.random() < 0.5:
        m = int(rng.integers(1, n + 1))
        if isinstance(places, Matrix):
            customers, options["costs"] = None, places.values[:, :m]
        elif isinstance(places, Points):
            options["sites"] = Points(places.y[:m], places.x[:m], places.rounding)
        else:
            options["sites"] = LatLng(places.latitude[:m], places.longitude[::-1][:m])
    options["required_sites"] = required = rng.permutation(m)[: rng.integers(3)].tolist()
    options["site_count"] = (
        int(rng.integers(max(len(required), 1), m + 1)) if rng.random() < 0.5 else None
    )
    if options["site_count"] is None or rng.random() < 0.5:
        options["opening_costs"] = typical * rng.uniform(0, 5, m)
    return FacilityLocation(customers, demands=rng.integers(0, 4, n), **options)


def distance(instance, customer, site):
    customers, sites = instance.customers, instance.sites
    if customers is None:
        return instance.costs[customer * len(instance.opening_costs) + site]
    if sites is None:
        return leg(customers, customer, site) if customer != site else 0
    if isinstance(sites, LatLng):
        pair = LatLng(
            *(
                [getattr(customers, k)[customer], getattr(sites, k)[site]]
                for k in ("latitude", "longitude")
            )
        )
    else:
        pair = Points(
            [customers.x[customer], sites.x[site]],
            [customers.y[customer], sites.y[site]],
            sites.rounding,
        )
    return leg(pair, 0, 1)


def cost_of(instance, opened, distances):
    """`distances` are each customer's."""
    if math.inf in distances:
        return math.inf
    demands = instance.demands if len(instance.demands) else np.ones(len(distances))
    return demands @ distances + sum(
        instance.opening_costs[[*opened]] if len(instance.opening_costs) else ()
    )


def table_of(instance):
    n, m = instance.shape
    return np.array([[distance(instance, i, j) for j in range(m)] for i in range(n)], float)


def least_cost(instance):
    table, m = table_of(instance), instance.shape[1]
    counts = [instance.site_count] if instance.site_count else range(1, m + 1)
    return min(
        cost_of(instance, opened, table[:, opened].min(axis=1))
        for count in counts
        for opened in itertools.combinations(range(m), count)
        if {*opened} >= {*instance.required_sites}
    )


def assert_locates(instance, result):
    opened, assigned = [*result.open_sites], result.assigned_sites
    assert opened == sorted({*opened, *assigned, *instance.required_sites})
    assert instance.site_count in (None, len(opened))
    distances = [distance(instance, *pair) for pair in enumerate(assigned)]
    assert len(distances) == instance.shape[0]
    assert math.isclose(
        result.objective, cost_of(instance, opened, distances), rel_tol=1e-9, abs_tol=1e-9
    )
    for customer in range(0, len(distances), len(distances) // 60 + 1):
        assert (
            distances[customer] <= min(distance(instance, customer, site) for site in opened) + 1e-6
        )
