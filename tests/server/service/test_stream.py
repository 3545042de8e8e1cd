import asyncio
from contextlib import closing
from itertools import pairwise

import grpc
import numpy as np
import pytest

from apportion import AsyncClient, Client, Orienteering, Request, Status, StopReason, Tsp, wire
from apportion.v1.solver_pb2_grpc import SolverStub
from benchmarks.processes import eventually
from tests.oracles import assert_solves
from tests.server.service.helpers import endless, fleet, tours, until_gauge

LONG = [*tours(1, 5000), fleet(800), Orienteering(tours(1, 2000)[0].places, np.ones(2000), 12)]


@pytest.fixture(params=["embedded", "served"])
def solving(request, solver, server):
    with Client(server.address) as client:
        yield solver if request.param == "embedded" else client


@pytest.mark.parametrize("instance", LONG, ids=lambda instance: instance.problem)
def test_a_stream_improves_and_ends_in_the_plain_answer(solver, solving, instance):
    request = Request([instance, Tsp(np.empty((0, 2)))], 390)
    *early, last = solving.stream(request)
    assert last.results == solver.run(request).results
    assert {response.stop_reason for response in early} == {None}
    sign = -1 if instance.problem == "orienteering" else 1
    costs = [sign * response.results[0].objective for response in early]
    assert all(later < earlier for earlier, later in pairwise(costs))
    assert sign * last.results[0].objective <= costs[-1] + 1e-9
    for response in early:
        assert_solves(instance, response.results[0])
        assert response.results[1].status == Status.INVALID


def test_an_endless_search_shows_its_progress_and_ends_when_closed(solving, server):
    with closing(solving.stream(endless([fleet(300)]))) as stream:
        first, second = next(stream), next(stream)
    assert second.results[0].objective < first.results[0].objective
    until_gauge(server, "reserved_bytes", 0)


def test_the_async_client_streams(server):
    async def read():
        async with AsyncClient(server.address) as client:
            return [each.stop_reason async for each in client.stream(Request(LONG, time_limit=1))]

    *early, last = asyncio.run(read())
    assert (set(early), last) == ({None}, StopReason.TIME_LIMIT)


def test_a_stalled_reader_holds_no_worker(server):
    labels = [f"{stop:0>2000}" for stop in range(3000)]  # Each response overflows gRPC's buffers.
    request = Request([Tsp(tours(1, 3000)[0].places, stop_ids=labels)], time_limit=1)
    key = "apportion_stop_reasons_total", "time_limit"
    options = [("grpc.max_receive_message_length", -1), ("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(server.address, options) as channel:
        before = server.scrape()[key]
        stream = SolverStub(channel).SolveStream(wire.encode_request(request))
        eventually(lambda: server.scrape()[key] > before, 60)
        until_gauge(server, "reserved_bytes", 0)
        assert server.scrape()["apportion_requests_in_flight",] == 1
        assert [*stream][-1].stop_reason == StopReason.TIME_LIMIT


def test_validation_alone_spends_nothing(solving):
    bad = Orienteering([[0, 0], [9, 9]], [0, 1], 1, required_stops=[1])
    response = solving.solve([*LONG, Tsp([[0, np.nan]]), bad], validate_only=True, audit=True)
    statuses = [result.status for result in response.results]
    assert statuses == [Status.VALID] * 3 + [Status.INVALID, Status.INFEASIBLE]
    assert (response.samples_used, response.stop_reason) == (0, StopReason.COMPLETE)
