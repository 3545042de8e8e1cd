"""Runs a model with ONNX Runtime, on the calling thread."""

import os

from apportion_models.kernels.jit import Array

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, on import.

import onnxruntime


class OnnxModel:
    def __init__(self, serialised: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # The solver's own pool runs instances side by side, so a session starts no threads.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # An arena would hold on to the memory of the largest instance ever seen.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(serialised, options, ["CPUExecutionProvider"])

    def run(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs
