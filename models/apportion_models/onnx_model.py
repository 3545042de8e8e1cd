"""Runs a model with ONNX Runtime, on the calling thread."""

import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from apportion_models.jit import Array

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, on import.

import onnxruntime

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# TF32 would change the policy's scores in their third digit.
_CUDA_OPTIONS = {"use_tf32": "0", "arena_extend_strategy": "kSameAsRequested"}


class OnnxModel:
    def __init__(self, serialised: bytes, providers: Sequence[Any] = (_CPU,)) -> None:
        options = onnxruntime.SessionOptions()
        # The solver's own pool runs instances side by side, so a session starts no threads.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # An arena would hold on to the memory of the largest instance ever seen.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        self._serialised = serialised
        self._session = onnxruntime.InferenceSession(
            serialised, options, providers, enable_fallback=0
        )

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return OnnxModel, (self._serialised,)

    def on_gpu(self) -> OnnxModel | None:
        """The same model on the CUDA provider; None if that cannot start."""
        if _CUDA not in onnxruntime.get_available_providers():
            return None
        try:
            with redirect_stdout(sys.stderr):  # It prints, where a command's results go.
                onnxruntime.preload_dlls()  # Finds the CUDA libraries that pip installed.
                model = OnnxModel(self._serialised, [(_CUDA, _CUDA_OPTIONS), _CPU])
        except Exception:  # Its own classes have no other base.
            return None
        # With a library missing, it only logs an error, and makes a session for the CPU.
        return model if _CUDA in model._session.get_providers() else None

    def run(self, **inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(None, inputs)
        return outputs

    def run_into(self, outputs: Sequence[Any], **inputs: Array) -> None:
        """Write to float32 arrays where they are, on the host or on the device."""
        binding = self._session.io_binding()
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        for output, array in zip(self._session.get_outputs(), outputs, strict=True):
            on_host = isinstance(array, np.ndarray)
            interface = array.__array_interface__ if on_host else array.__cuda_array_interface__
            device = "cpu" if on_host else "cuda"
            binding.bind_output(
                output.name, device, 0, np.float32, array.shape, interface["data"][0]
            )
        self._session.run_with_iobinding(binding)
        binding.synchronize_outputs()
