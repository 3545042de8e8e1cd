import subprocess
import sys
from dataclasses import replace

import grpc
import numpy as np
import pytest
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from apportion import Client, Method, Status, Tsp
from apportion.v1 import solver_pb2 as pb
from apportion.v1.solver_pb2_grpc import SolverStub
from apportion_models.registry import PROBLEMS
from benchmarks.processes import eventually, running_server
from tests.oracles import PLACE_KINDS, assert_solves, random_instance

PLACES = {"points": {"x": [0, 3, 3], "y": [0, 4, 0]}}
TRIANGLE = {"tsp": {"places": PLACES}}


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address) as channel:
        yield channel


def call(channel, request, **options):
    return SolverStub(channel).Solve(json_format.ParseDict(request, pb.SolveRequest()), **options)


def test_the_server_answers_as_the_embedded_solver_and_counts_it(server, solver):
    rng = np.random.default_rng(0)
    batch = [random_instance(rng, 40, k, p, True) for k in PLACE_KINDS for p in PROBLEMS]
    batch.append(
        Tsp(
            rng.random((20, 2)),
            weight=3,
            stop_ids="abcdefghijklmnopqrst",
            initial_routes=[[*range(20), 0]],
        )
    )
    before = server.scrape()
    with Client(server.address) as client:
        remote = client.solve(batch, seed=-3, audit=True)
    local, after = solver.solve(batch, seed=-3, audit=True), server.scrape()
    assert remote.results == local.results
    audit = replace(remote.gain.audit, elapsed=local.gain.audit.elapsed)
    assert replace(remote.gain, audit=audit) == local.gain
    for key, rise in {
        ("apportion_requests_total", "OK"): 1,
        ("apportion_request_seconds_count",): 1,
        ("apportion_batch_spread_count",): 1,
        ("apportion_audit_samples_total",): local.gain.audit.samples_used,
        ("apportion_instances_total", "solved"): sum(
            each.status == Status.SOLVED for each in local.results
        ),
        ("apportion_samples_total", "search"): sum(each.search_samples for each in local.results),
        ("apportion_samples_total", "rollout"): sum(result.rollouts for result in local.results),
    }.items():
        assert after[key] - before.get(key, 0) == rise
    assert after["apportion_device_info", remote.device] == 1
    assert after["apportion_last_gain_percent", "expected"] == local.gain.expected_percent
    assert after["apportion_last_gain_percent", "measured"] == local.gain.measured_percent


def test_an_idle_server_audits_ordinary_requests(solver):
    batch = [Tsp(points) for points in np.random.default_rng(0).random((5, 60, 2))]
    expected = solver.solve(batch, method=Method.POLICY, audit=True).gain.measured_percent
    with running_server("--audit-share=1") as server, Client(server.address) as client:
        assert client.solve(batch, method=Method.POLICY).gain.measured_percent is None
        eventually(lambda: server.scrape()["apportion_audit_samples_total",], 60)
        metrics = server.scrape()
    assert metrics["apportion_last_gain_percent", "measured"] == expected
    assert metrics["apportion_samples_total", "rollout"] == 500


def test_a_message_over_grpcs_default_limit(server):
    instance = random_instance(np.random.default_rng(0), 800, "asymmetric", "tsp")
    with Client(server.address) as client:
        assert_solves(instance, client.solve([instance], sample_budget=2).results[0])


@pytest.mark.parametrize(
    ("instance", "cause"),
    [
        ({}, "no problem"),
        ({"tsp": {}}, "places is missing"),
        ({"tsp": {"places": {"matrix": {"values": [1] * 3601}}}}, "places.matrix.values has 3601"),
        ({"tsp": {"places": {"points": {"x": [0], "y": [0], "rounding": 9}}}}, "rounding is 9"),
        ({"orienteering": {"places": PLACES, "prizes": [0, 1, 1]}}, "max_length is missing"),
        ({"knapsack": {}}, "capacity is missing"),
        ({"knapsack": {"capacity": 1}, "stop_ids": ["a"]}, "a knapsack has no numbered stops"),
    ],
)
def test_a_malformed_message_gets_its_own_status(channel, instance, cause):
    bad, good = call(channel, {"instances": [instance | {"id": "bad"}, TRIANGLE]}).results
    assert (bad.id, bad.status) == ("bad", pb.STATUS_INVALID)
    assert cause in bad.message
    assert (good.status, good.objective) == (pb.STATUS_SOLVED, 12)


@pytest.mark.parametrize(
    "fields",
    [
        {"instances": []},
        {"sample_budget": 0},
        {"sample_budget": 1},
        {"time_limit": "0s"},
        {"time_limit": "-1s"},
        {"method": 9},
    ],
)
def test_a_request_that_cannot_be_run_is_an_invalid_argument(channel, fields):
    with pytest.raises(grpc.RpcError) as caught:
        call(channel, {"instances": [TRIANGLE] * 2} | fields)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert next(iter(fields)) in caught.value.details()


def test_health_and_reflection(channel):
    for service in ("", "apportion.v1.Solver"):
        request = health_pb2.HealthCheckRequest(service=service)
        reply = health_pb2_grpc.HealthStub(channel).Check(request)
        assert reply.status == health_pb2.HealthCheckResponse.SERVING
    database = ProtoReflectionDescriptorDatabase(channel)
    assert "apportion.v1.Solver" in database.get_services()
    assert database.FindFileContainingSymbol("apportion.v1.Solver").package == "apportion.v1"


def test_a_port_in_use_is_refused(server):
    port = server.address.rpartition(":")[2]
    command = [sys.executable, "-m", "apportion_cli", "serve", "--port", port, "--metrics-port=0"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert f"cannot listen on {server.address}" in done.stderr
