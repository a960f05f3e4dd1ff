import numpy as np
import pytest
import torch

from tests.helpers import DATA


@pytest.fixture(params=["extract", "whole"])
def pytorch3d_oracle(request):
    """pytorch3d 0.7.4's outputs on posed hands."""
    folder = DATA if request.param == "extract" else request.getfixturevalue("samples") / "oracles"
    return {name: torch.from_numpy(array) for name, array in np.load(folder / "pytorch3d_expected.npz").items()}
