"""A pose network as one ONNX file, with cropping and decoding inside."""

import json
import logging
import os
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from handlab.errors import InputError
from handlab.export.decoders import with_ordinary_convolutions
from handlab.export.graphs import FrameToJoints, PhotoToJoints
from handlab.export.quantisation import quantisable, quantise
from handlab.methods.awr.network import AWRNetwork
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.heatmaps.colour_network import ColourNetwork
from handlab.outputs.atomic import replacing

Graph = FrameToJoints | PhotoToJoints
TOLERANCE, INT8_TOLERANCE = 0.05, 10.0
_NEEDS = ("onnx", "onnxscript", "onnxruntime")
_CHECKED_FRAMES, _CALIBRATION_FRAMES = 5, 40


def export_onnx(network: Any, out: Path, int8: bool = False) -> str:
    """Write the file once it agrees with torch on frames of another size and number. Returns how closely."""
    _require_onnx()
    if int8 and not isinstance(network, DSFNetwork | AWRNetwork):
        raise InputError("--int8 is for DSF and AWR, whose ranges rendered hands can set. Leave it out.")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    kind = PhotoToJoints if isinstance(network, ColourNetwork) else FrameToJoints
    graph, rewritten = (kind(n).eval().requires_grad_(False) for n in (network, with_ordinary_convolutions(network)))
    program = _traced(rewritten)
    body = quantisable(program.model.graph.all_nodes())
    program.model.metadata_props.update({name: json.dumps(value) for name, value in graph.metadata.items()})
    for node in program.model.graph.all_nodes():  # the exporter's stack traces name files on this computer
        node.metadata_props.clear()
    with replacing(out) as scratch:
        program.save(scratch, external_data=False)
        if int8:
            _quantise(graph, scratch, body)
        if not (difference := _difference_from_torch(graph, scratch)) <= (INT8_TOLERANCE if int8 else TOLERANCE):
            raise InputError(
                f"ONNX Runtime and torch differ by {difference:.3f} {graph.unit}, so {out} was not written."
            )
    return f"{difference:.4f} {graph.unit}"


def is_exported(path: Path) -> bool:
    """Whether a file has the inputs and the metadata that `export_onnx` gives it."""
    _require_onnx()
    import onnx

    try:
        model = onnx.load(path, load_external_data=False)
    except Exception:  # protobuf has its own exceptions for a foreign file
        return False
    has_our_inputs = tuple(value.name for value in model.graph.input) in (FrameToJoints.inputs, PhotoToJoints.inputs)
    return has_our_inputs and {"joints", "crop_size"} <= {entry.key for entry in model.metadata_props}


def _require_onnx() -> None:
    if missing := [name for name in _NEEDS if find_spec(name) is None]:
        raise InputError(f"Exporting needs {', '.join(missing)}. Run: pip install {' '.join(_NEEDS)}")


def _quantise(graph: Graph, path: Path, nodes: list[str]) -> None:
    """The widest ranges clip nothing, but one odd frame can make every step coarse. So their mean is tried too."""
    columns = (values.split(1) for values in graph.sample_inputs(_CALIBRATION_FRAMES, 150, 160))
    frames, exact, tried = [_named(graph, frame) for frame in zip(*columns, strict=True)], path.read_bytes(), []
    for averaged in (False, True):
        quantise(exact, path, nodes, frames, averaged)
        tried.append((_difference_from_torch(graph, path), path.read_bytes()))
    path.write_bytes(min(tried)[1])


def _named(graph: Graph, inputs: tuple[torch.Tensor, ...]) -> dict[str, np.ndarray]:
    return {name: value.numpy() for name, value in zip(graph.inputs, inputs, strict=True)}


def _traced(graph: Graph) -> Any:
    batch, free = torch.export.Dim("batch"), torch.export.Dim.DYNAMIC
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about the exporter's own insides
        return torch.onnx.export(
            graph,
            graph.sample_inputs(2, 96, 100),
            dynamo=True,
            verbose=False,
            input_names=graph.inputs,
            output_names=graph.outputs,
            dynamic_shapes=({0: batch, 1: free, 2: free}, *[{0: batch}] * (len(graph.inputs) - 1)),
        )


def _difference_from_torch(graph: Graph, path: Path) -> float:
    """The median over frames of the largest difference. A ray at a pixel's very edge may round either way."""
    import onnxruntime

    inputs = graph.sample_inputs(_CHECKED_FRAMES, 150, 160)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    theirs = session.run(None, _named(graph, inputs))
    differences = [np.atleast_3d(found - ours.numpy()) for found, ours in zip(theirs, graph(*inputs), strict=True)]
    return float(np.median(np.hstack([np.linalg.norm(part, axis=-1) for part in differences]).max(1)))
