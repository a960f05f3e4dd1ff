import numpy as np
import pytest
import torch

import handlab
from datamodules.depth import nyu
from datamodules.simulate.person import Person
from handlab.geometry.rng import Rng


@pytest.fixture(scope="session")
def estimator():
    return handlab.load()


@pytest.fixture(scope="session")
def fast_estimator():
    return handlab.load(fast=True)


@pytest.fixture(scope="session", params=["default", "fast"])
def either_estimator(request, estimator, fast_estimator):
    return estimator if request.param == "default" else fast_estimator


@pytest.fixture(scope="session")
def frames(nyu_root):
    return np.stack([nyu.read_frame(nyu_root / "train" / nyu.frame_name(0, row))[0] for row in range(12)])


@pytest.fixture(scope="session")
def truth():
    """The 21 joints of `frames`."""
    return Person(12, Rng(0, 0)).perform(torch.arange(12), torch.ones(12)).joints.numpy()
