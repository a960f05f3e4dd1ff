from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from datamodules import DepthFolderDataModule
from datamodules.simulate.recording import simulate_recording
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.sensing.cameras import PRESETS


def crops(root, camera, hand):
    batch = next(iter(DepthFolderDataModule(camera, hand, root, held_out=1).test_dataloader()))
    assert batch.joints_xyz_mm is None
    return CropWindow.around(batch.centre_xyz_mm, batch.cube_mm).cut(batch.depth_mm, batch.intrinsics, 64)


def test_a_left_hand_is_mirrored_into_a_right_one():
    simulate_recording(Path("right"), frames=2)
    Path("left").mkdir()
    for path in Path("right").glob("*.png"):
        Image.open(path).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(f"left/{path.name}")
    mirrored = ",".join(map(str, PRESETS["kinect2"].mirrored(512).intrinsics))
    torch.testing.assert_close(crops("left", mirrored, "left"), crops("right", "kinect2", "right"))


def test_empty_and_unreadable_frames_are_counted_and_the_last_are_held_out():
    simulate_recording(Path("frames"), frames=6)
    Path("frames/000000.png").write_text("broken")
    Image.fromarray(np.zeros((424, 512), np.uint16)).save("frames/000001.png")
    data = DepthFolderDataModule("kinect2", "right", "frames", held_out=1 / 3)
    assert (data.protocol("train")["frames"], data.protocol("train")["frames_left_out"]) == (2, 2)
    assert next(iter(data.val_dataloader())).sample.tolist() == [4, 5]


def test_the_wrong_camera_is_an_error_that_names_the_cause(caplog):
    simulate_recording(Path("frames"), frames=2)
    with pytest.raises(InputError, match="no train frame"):
        DepthFolderDataModule("nyu", "right", "frames").train_dataloader()
    assert "512 x 424" in caplog.text
