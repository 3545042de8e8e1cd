"""Turns a torch module into the bytes of an ONNX file."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from apportion_training.parity import OPSET


def to_onnx(module: nn.Module, example: Any, axes: Sequence[int], outputs: Sequence[str]) -> bytes:
    """`example` is a named tuple of its inputs. Of each, one of `axes` may have any length."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            tuple(map(torch.from_numpy, example)),
            input_names=example._fields,
            output_names=outputs,
            dynamic_shapes=tuple({axis: torch.export.Dim.DYNAMIC} for axis in axes),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")  # Stack traces, with the paths of the training machine.
    return bytes(model.SerializeToString())
