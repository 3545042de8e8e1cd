from concurrent.futures import ThreadPoolExecutor

import distributed
import numpy as np
import pytest

from apportion import Client, Request, StopReason
from apportion_server import Solver, Ticket
from benchmarks.processes import eventually, running_cluster, running_server
from tests.oracles import ROUTING, assert_solves, random_instance
from tests.server.service.helpers import endless, tours

KINDS = (*ROUTING, "job_shop", "facility_location")
BATCH = [
    random_instance(np.random.default_rng(n), 100 + n, "points", KINDS[n % 7]) for n in range(20)
]
REQUEST = Request(BATCH, 1000 * len(BATCH), seed=3)


@pytest.fixture(scope="module")
def cluster(solver):
    with (
        running_cluster(2) as (address, processes),
        distributed.Client(address, set_as_default=False) as dask,
        Solver(cluster=address) as spread,
    ):
        yield address, processes, dask, spread


def executed(dask):
    return dask.run(lambda dask_worker: dask_worker.state.executed_count)


def busy(dask):
    return dask.run(lambda dask_worker: len(dask_worker.active_keys))


@pytest.mark.parametrize("request_", [REQUEST, Request(tours(1, 500), 4000)], ids=["batch", "one"])
def test_both_workers_help_and_the_answer_is_the_local_one(solver, cluster, request_):
    *_, dask, spread = cluster
    before = executed(dask)
    assert spread.run(request_).results == solver.run(request_).results
    assert all(count > before[worker] for worker, count in executed(dask).items())


def test_a_server_spreads_a_time_limit(cluster):
    address, _, dask, _ = cluster
    with running_server("--cluster", address) as server, Client(server.address) as client:
        before = sum(executed(dask).values())
        response = client.solve(BATCH, time_limit=2)
    assert sum(executed(dask).values()) > before
    for instance, result in zip(BATCH, response.results, strict=True):
        assert_solves(instance, result)


def test_stopping_a_request_frees_the_workers(cluster):
    *_, dask, spread = cluster
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(spread.run, endless(), ticket := Ticket())
        eventually(lambda: all(busy(dask).values()), 60)
        ticket.stop()
        assert solving.result().stop_reason == StopReason.CANCELLED
    eventually(lambda: not any(busy(dask).values()), 60)


def test_the_answer_is_the_same_as_each_process_of_the_cluster_is_killed(solver, cluster):
    _, (scheduler, *workers), dask, spread = cluster
    expected = solver.run(REQUEST).results
    with ThreadPoolExecutor(1) as pool:
        for worker in workers:
            solving = pool.submit(spread.run, REQUEST)
            eventually(lambda: all(busy(dask).values()), 60)
            worker.popen.kill()
            assert solving.result().results == expected
    scheduler.popen.kill()
    assert spread.run(REQUEST).results == expected
