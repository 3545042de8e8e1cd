import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from apportion.wire import put_array


@pytest.mark.parametrize("number", [1, 15, 16, 2047, 2048, 2**29 - 1])
def test_an_array_is_put_in_a_field_of_any_number(number):
    field = {"name": "values", "number": number, "type": "TYPE_DOUBLE", "label": "LABEL_REPEATED"}
    file = descriptor_pb2.FileDescriptorProto(
        name="a.proto", syntax="proto3", message_type=[{"name": "A", "field": [field]}]
    )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    kind, values = message_factory.GetMessageClass(pool.FindMessageTypeByName("A")), np.arange(40.0)
    put_array(message := kind(), "values", values)
    assert message.SerializeToString() == kind(values=values).SerializeToString()
