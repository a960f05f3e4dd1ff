import os
from importlib.util import find_spec

import numpy as np
import pytest
import torch

from handlab.ops import dispatch
from tests.helpers import DATA


@pytest.fixture(params=["extract", "whole"])
def pytorch3d_oracle(request):
    """pytorch3d 0.7.4's outputs on posed hands."""
    folder = DATA if request.param == "extract" else request.getfixturevalue("samples") / "oracles"
    return {name: torch.from_numpy(array) for name, array in np.load(folder / "pytorch3d_expected.npz").items()}


@pytest.fixture(params=["numba", "triton"], scope="module")
def kernel(request):
    """Triton's kernels run here under its interpreter, which is slow for each program, so they get large tiles."""
    with pytest.MonkeyPatch.context() as patch, np.errstate(all="ignore"):
        if request.param == "triton":
            if os.environ.get("TRITON_INTERPRET") != "1" or not find_spec("triton"):
                pytest.skip("Triton is absent, or is compiling for a GPU")
            patch.setattr(dispatch, "runs_triton", lambda values: values.dtype == torch.float32)
            for name, size in {"FACES": 512, "PIXELS": 128, "GRADIENT_PIXELS": 4096}.items():
                patch.setattr(f"handlab.ops.visible_faces_triton.{name}", size)
            for name, size in {"POINTS": 512, "FACES": 64}.items():
                patch.setattr(f"handlab.ops.nearest_faces_triton.{name}", size)
        yield request.param
