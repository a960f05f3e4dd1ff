"""The product as users call it: through ONNX Runtime, and as a command."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import torch


def onnx_runner(path: Path) -> Callable[[dict[str, np.ndarray]], np.ndarray]:
    """It gives the first output."""
    import onnxruntime  # after exporting, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options)
    return lambda inputs: session.run(None, inputs)[0]


def predict_seconds(source: Path, *options: str) -> float:
    """From starting Python to its exit, with no overlays."""
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "handlab", "predict", str(source), "--no-overlay", "--out", out, *options]
        start = perf_counter()
        subprocess.run(command, check=True)
        return perf_counter() - start
