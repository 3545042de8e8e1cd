"""Requests built from the proto's own fields. HOSTILE_REQUESTS=10000 gives the long run."""

import os

import grpc
import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import given, settings
from hypothesis import strategies as st

from apportion import Status, wire
from apportion.connection import SOLVE
from apportion.v1 import solver_pb2 as pb
from apportion_models.registry import PROBLEMS
from tests.oracles import instances

EDGES = [
    0,
    -0.0,
    5e-324,
    1e-300,
    1e-100,
    1e-9,
    1,
    -1,
    2**53,
    1e15,
    1e100,
    -1e100,
    1e308,
    float("inf"),
]
VALUES = {
    Field.CPPTYPE_DOUBLE: st.sampled_from(EDGES) | st.floats() | st.floats(0, 100),
    Field.CPPTYPE_INT32: st.integers(-2, 30) | st.integers(-(2**31), 2**31 - 1),
    Field.CPPTYPE_INT64: st.integers(-2, 2) | st.integers(-(2**63), 2**63 - 1),
    Field.CPPTYPE_ENUM: st.integers(-1, 5),
    Field.CPPTYPE_BOOL: st.booleans(),
    Field.CPPTYPE_STRING: st.text(max_size=5),
}


def corrupt(draw, message):
    """One change, most often deep inside what is already there."""
    present = [f for f, _ in message.ListFields()]
    field = draw(st.sampled_from([*present * 4, *message.DESCRIPTOR.fields]))
    value = getattr(message, field.name)
    how = draw(st.sampled_from(["one"] * 4 + ["all"] * 3 + ["some", "some", "append", "clear"]))
    if how == "clear":
        message.ClearField(field.name)
    elif field.message_type and field.is_repeated:
        corrupt(draw, draw(st.sampled_from(list(value))) if value else value.add())
    elif field.message_type:
        corrupt(draw, value)
    elif not field.is_repeated:
        setattr(message, field.name, draw(VALUES[field.cpp_type]))
    elif how == "append" or not value:
        value.extend(draw(st.lists(VALUES[field.cpp_type], max_size=5)))
    else:
        first, new = draw(st.integers(0, len(value) - 1)), draw(VALUES[field.cpp_type])
        for index in {
            "one": [first],
            "some": range(first % 3, len(value), 3),
            "all": range(len(value)),
        }[how]:
            value[index] = new


@st.composite
def messages(draw):
    batch = draw(st.lists(instances(1, 40, problems=list(PROBLEMS)), min_size=1, max_size=3))
    message = wire.encode_request(wire.Request(batch, method=draw(st.sampled_from(wire.Method))))
    for instance in message.instances:
        for _ in range(draw(st.integers(0, 3))):
            corrupt(draw, getattr(instance, instance.WhichOneof("problem")))
    for _ in range(draw(st.sampled_from([0, 0, 1, 2]))):
        corrupt(draw, message)
    if message.sample_budget > 1000 or message.time_limit.seconds > 0:  # Long, as they may be.
        message.time_limit.FromMilliseconds(20)
    data = bytearray(message.SerializeToString())
    if data and draw(st.integers(0, 9)) == 9:
        data[draw(st.integers(0, len(data) - 1))] = draw(st.integers(0, 255))
    return bytes(data)


@pytest.fixture(scope="module")
def solve(server):
    with grpc.insecure_channel(server.address) as channel:
        yield channel.unary_unary(SOLVE, response_deserializer=pb.SolveResponse.FromString)


@settings(max_examples=int(os.environ.get("HOSTILE_REQUESTS", 300)))
@given(data=messages())
def test_no_request_crashes_or_hangs_the_server(solve, data):
    future = solve.future(data, timeout=20)
    assert future.code() in (grpc.StatusCode.OK, grpc.StatusCode.INVALID_ARGUMENT)
    if future.code() == grpc.StatusCode.OK:
        response = future.result()
        assert len(response.results) == len(pb.SolveRequest.FromString(data).instances)
        assert abs(response.gain.expected_percent) < float("inf")
        for result in response.results:
            assert bool(result.message) != (result.status in (Status.SOLVED, Status.VALID))
            assert 0 <= result.objective < float("inf")
