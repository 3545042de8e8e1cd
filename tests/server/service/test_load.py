"""Nothing here is timed. Endless requests show what may not wait for what."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from apportion import (
    AsyncClient,
    Client,
    InvalidRequestError,
    Matrix,
    Request,
    ServerError,
    StopReason,
    Tsp,
    wire,
)
from apportion.connection import SOLVE
from apportion.v1.solver_pb2_grpc import SolverStub
from apportion_server import Solver, Ticket
from apportion_server.engine.incumbents import Incumbents
from benchmarks.processes import eventually, running_server
from tests.oracles import assert_solves
from tests.server.service.helpers import ENDLESS, endless, fleet, tours, until_gauge


@pytest.fixture(scope="module")
def small_server(solver):
    flags = "--workers=1", "--max-queue=1", "--memory-mib=200", "--max-seconds=600"
    with running_server(*flags) as server:
        yield server


def start(channel, request):
    return SolverStub(channel).Solve.future(wire.encode_request(request))


def test_requests_that_share_one_worker_all_finish_beside_an_endless_one(solver):
    batches, ticket = (
        [tours(3, stops) for stops in range(50, 58)],
        Ticket(incumbents=Incumbents()),
    )
    with Solver(workers=1) as shared, ThreadPoolExecutor(9) as pool:
        long = pool.submit(shared.run, endless(), ticket)
        eventually(ticket.incumbents.look, 60)  # Or the others may all end before it has begun.
        responses = list(pool.map(shared.solve, batches))
        assert not long.done()
        ticket.stop()
        assert long.result().samples_used > 0
    assert [each.results for each in responses] == [solver.solve(b).results for b in batches]


def test_a_full_queue_refuses_long_requests_but_not_short_ones(small_server):
    with grpc.insecure_channel(small_server.address) as channel:
        calls = [start(channel, endless()) for _ in range(3)]
        until_gauge(small_server, "requests_waiting", 1)
        with Client(small_server.address, retries=False) as client:
            with pytest.raises(ServerError, match=r"RESOURCE_EXHAUSTED.*long requests"):
                client.run(endless())
            assert client.solve(tours(1, 50)).stop_reason == StopReason.SAMPLE_BUDGET
            assert client.solve(tours(1, 50), time_limit=0.3).stop_reason == StopReason.TIME_LIMIT
        refused = small_server.scrape()["apportion_requests_total", "RESOURCE_EXHAUSTED"]

        def make_room():
            key = "apportion_requests_total", "RESOURCE_EXHAUSTED"
            eventually(lambda: small_server.scrape()[key] > refused, 60)
            for call in calls:
                call.cancel()

        threading.Thread(target=make_room).start()
        with Client(small_server.address) as client:
            assert client.solve(tours(1, 500), sample_budget=1000).samples_used == 1000
    until_gauge(small_server, "reserved_bytes", 0)


def test_a_queued_call_is_answered_before_its_deadline(small_server):
    with grpc.insecure_channel(small_server.address) as channel:
        calls = [start(channel, endless()) for _ in range(2)]
        until_gauge(small_server, "requests_in_flight", len(calls))
        with Client(small_server.address, timeout=3) as client:
            assert client.run(endless()).stop_reason == StopReason.DEADLINE
    until_gauge(small_server, "reserved_bytes", 0)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (Request(tours(1, 30_000)), "raise --memory-mib"),
        (Request(tours(1, 5), time_limit=601), "longest call is 600 s"),
    ],
)
def test_what_this_server_can_never_take_is_not_worth_retrying(small_server, request_, cause):
    with Client(small_server.address) as client, pytest.raises(InvalidRequestError, match=cause):
        client.run(request_)


def field(number, content):
    length, prefix = len(content), bytearray([number << 3 | 2])
    while length > 127:
        prefix.append(length & 127 | 128)
        length >>= 7
    return bytes([*prefix, length]) + content


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: field(1, b"") * 10_000_000, "more than 50000 entries"),
        (lambda: field(1, b"") * 50_001, "has 50001 entries"),
        (lambda: field(1, field(8, b"") * 6_000_001), "stop_ids"),
        (
            lambda: field(1, field(6, field(1, bytes(8 * 2_000_001)) + b"\x19" + bytes(8))),
            "2000001 stops in all",
        ),
        (lambda: b"\xff" * 200_000, "not a SolveRequest"),
    ],
)
def test_a_message_past_a_limit_is_refused(server, make, cause):
    with grpc.insecure_channel(server.address) as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(SOLVE)(make())
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in caught.value.details()


def test_the_client_names_a_message_that_is_too_large(server):
    with (
        Client(server.address) as client,
        pytest.raises(InvalidRequestError, match="the most is 128"),
    ):
        client.solve([Tsp(Matrix(np.zeros((4100, 4100))))])


@pytest.mark.parametrize("settings", [{"sample_budget": ENDLESS}, {"time_limit": 600}])
def test_a_deadline_ends_in_the_best_so_far(server, settings):
    batch = [*tours(3, 200), fleet(100)]
    with Client(server.address, timeout=2) as client:
        response = client.solve(batch, audit=True, **settings)
    assert (response.stop_reason, response.gain.audit) == (StopReason.DEADLINE, None)
    for instance, result in zip(batch, response.results, strict=True):
        assert_solves(instance, result)


def test_a_deadline_that_is_met_changes_nothing(server, solver):
    async def solve():
        async with AsyncClient(server.address, timeout=60) as client:
            return await asyncio.gather(*(client.solve(tours(4, 80), seed=s) for s in range(12)))

    for seed, response in enumerate(asyncio.run(solve())):
        assert response.results == solver.solve(tours(4, 80), seed=seed).results
        assert response.stop_reason == StopReason.SAMPLE_BUDGET


def test_sigterm_answers_running_and_waiting_calls_and_exits_cleanly(solver):
    with running_server("--workers=1") as server, grpc.insecure_channel(server.address) as channel:
        states = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        assert next(states).status == health_pb2.HealthCheckResponse.SERVING
        calls = [start(channel, endless()) for _ in range(3)]
        until_gauge(server, "requests_waiting", 1)
        server.popen.send_signal(signal.SIGTERM)
        assert next(states).status == health_pb2.HealthCheckResponse.NOT_SERVING
        for response in (call.result() for call in calls):
            assert response.stop_reason == StopReason.SHUTDOWN
            assert [len(result.routes[0].stops) for result in response.results] == [301, 301]
        assert server.popen.wait(60) == 0
    with (
        Client(server.address, retries=False) as client,
        pytest.raises(ServerError, match="UNAVAILABLE"),
    ):
        client.solve(tours(1, 3))
