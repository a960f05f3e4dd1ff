"""An ONNX file's convolutions in eight bits."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

_BODY = re.compile(r"\.(encoder|decoder|fusions)\b")
_FIRST_BLOCK = re.compile(r"(?<!stages\.[1-9])\.encoder\.stages\.0\.0\b")  # a refinement stage reads no raw depth


def quantisable(nodes: Iterable[Any]) -> list[str]:
    """Those of the network's body. Cropping, the stem, the first block, the heads and decoding need their digits."""
    scopes = {node.name: node.metadata_props.get("pkg.torch.onnx.name_scopes", "") for node in nodes}
    return [name for name, scope in scopes.items() if _BODY.search(scope) and not _FIRST_BLOCK.search(scope)]


def quantise(
    exact: bytes, path: Path, nodes: list[str], calibration: Iterable[Mapping[str, np.ndarray]], averaged: bool
) -> None:
    """Write a copy of a model, with the widest ranges that these inputs give, or with their mean ones."""
    import onnx
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    model, batches = onnx.load_from_string(exact), iter(calibration)
    logging.disable(logging.WARNING)  # its advice on preparing the model goes to the root logger
    try:
        quantize_static(
            model,
            path,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            QuantFormat.QDQ,
            per_channel=True,
            reduce_range=True,  # processors without VNNI would overflow
            activation_type=QuantType.QUInt8,
            extra_options={"CalibMovingAverage": averaged},
            nodes_to_quantize=nodes,
        )
    finally:
        logging.disable(logging.NOTSET)
