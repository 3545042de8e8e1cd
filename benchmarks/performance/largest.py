"""Whether large job shops and facility location instances keep a time limit, and their memory."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import click
import numpy as np

from apportion import FacilityLocation, Instance, JobShop, LatLng, Request
from apportion_server import Solver
from apportion_training import maps
from benchmarks.common import header, row, seed_option

_SHOPS = (100, 100), (500, 20), (2000, 100)
_SITES = 10, 1000, 20_000, None
_CUSTOMERS = 100_000


def _measure(instance: Instance, seconds: float) -> list[str]:
    with Solver(workers=1, device="cpu") as solver:
        solver.warm_up(Request([instance]))
        quick, response = (
            solver.solve([instance], time_limit=each) for each in (seconds / 10, seconds)
        )
    (first,), (result,) = quick.results, response.results
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    change = f"{100 * (first.objective / result.objective - 1):+.2f}% in {quick.elapsed:.2f} s"
    return [result.status.name.lower(), f"{response.elapsed:.2f} s", f"{megabytes:.0f} MB", change]


@click.command()
@seed_option
@click.option("--seconds", default=10.0)
def largest(seed: int, seconds: float) -> None:
    """On one core, each in a process of its own."""
    rng, cases = np.random.default_rng(seed), dict[str, Instance]()
    for shape in _SHOPS:
        jobs = zip(rng.random(shape).argsort(axis=1), rng.integers(1, 100, shape), strict=True)
        cases["{} jobs on {} machines".format(*shape)] = JobShop(jobs)
    for count in _SITES:
        name, places = (
            f"{count:,} sites" if count else "opening costs",
            LatLng(*(50 + maps.towns(rng, _CUSTOMERS).T)),
        )
        costs = () if count else rng.uniform(1e5, 2e5, _CUSTOMERS)
        cases[f"{_CUSTOMERS:,} customers, {name}"] = FacilityLocation(
            places, site_count=count, opening_costs=costs
        )
    header("Instance", "Status", "Took", "Peak memory", "With a tenth of the time")
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for name, instance in cases.items():
            row(name, *pool.submit(_measure, instance, seconds).result())
