import math

import pytest
import roma
import torch

from handlab.hand import HandModel
from handlab.hand.synthesis.sampler import PALM_TO_CAMERA
from handlab.recipes.report import _pooled
from handlab.skeletons import HAND21, NYU14
from handlab.training.evaluation.charts import error_charts, palm_angles

FACING = HandModel()(torch.zeros(1, 48)).joints @ torch.tensor(PALM_TO_CAMERA).T


@pytest.mark.parametrize(("axis", "angle"), [("y", "yaw"), ("x", "pitch")])
def test_turning_the_palm_changes_one_angle(axis, angle):
    turned = FACING @ roma.euler_to_rotmat(axis, [30.0], degrees=True).T
    change = {
        name: float(value - palm_angles(FACING, HAND21)[name]) for name, value in palm_angles(turned, HAND21).items()
    }
    assert change == pytest.approx({"yaw": 0, "pitch": 0, angle: 30}, abs=4)
    assert palm_angles(FACING[:, :14], NYU14) == {}


def test_folds_are_pooled_by_their_frames():
    def by_yaw(error_mm, frames):
        truth = FACING.expand(frames, -1, -1)
        charts = error_charts(truth + torch.tensor([error_mm, 0, 0]), truth, HAND21)
        return next(chart for chart in charts if chart["title"] == "Error by yaw")

    assert [value for value in _pooled([by_yaw(2, 3), by_yaw(6, 1)]) if not math.isnan(value)] == [pytest.approx(3)]
