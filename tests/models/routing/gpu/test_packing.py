from itertools import chain

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from apportion_models.routing.gpu.packed_data import data_of
from apportion_models.routing.gpu.packing import _for_float32, pack
from tests.models.routing.helpers import problem_data
from tests.oracles import PLACE_KINDS, ROUTING, is_solvable, random_instance


def test_every_field_of_every_instance_comes_back_from_the_pools():
    rng = np.random.default_rng(0)
    batch = [random_instance(rng, 30, kind, name, True) for name in ROUTING for kind in PLACE_KINDS]
    packed = pack(rows := [*map(problem_data, filter(is_solvable, batch))])
    for row, data in enumerate(rows):
        fields = chain(*_for_float32(data)), chain(*data_of(packed, row))
        for given, found in zip(*fields, strict=True):
            unpadded = found[:, : given.shape[1]] if np.ndim(given) == 2 else found
            np.testing.assert_array_equal(np.float32(given).ravel(), np.ravel(unpadded))


def test_a_provider_that_prints_and_fails_leaves_the_output_clean(bundles, monkeypatch, capsys):
    def preload():
        print("Failed to load libcudnn")
        raise Fail("no device")

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", preload)
    assert bundles["tsp"].policy.model.on_gpu() is None
    assert capsys.readouterr().out == ""
