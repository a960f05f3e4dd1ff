from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies
from PIL import Image

from handlab.errors import InputError
from handlab.sensing.cameras import PRESETS, as_camera
from handlab.sensing.depth import as_millimetres
from handlab.sensing.recordings import FrameFile

DEPTH = np.arange(600, 600 + 16 * 20, dtype=np.uint16).reshape(16, 20) * (np.arange(20) != 3).astype(np.uint16)
PACKED = np.stack([0 * DEPTH, DEPTH >> 8, DEPTH & 255], axis=-1).astype(np.uint8)


def read_depth(path, **options):
    return FrameFile(path.name, path).read(**options)


def saved(name, array):
    with Path(name).open("wb") as file:
        np.save(file, array) if name.endswith("npy") else Image.fromarray(array).save(file)
    return Path(name)


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("a.png", DEPTH),
        ("手 1.PNG", DEPTH),
        ("a.tiff", DEPTH),
        ("packed.png", PACKED),
        ("metres.tif", (DEPTH / 1000).astype(np.float32)),
        ("metres.npy", np.where(DEPTH > 0, DEPTH / 1000, np.nan)),
        ("millimetres.npy", np.where(DEPTH > 0, DEPTH, np.inf)[..., None]),
    ],
)
def test_every_encoding_gives_the_same_millimetres(name, array):
    np.testing.assert_allclose(read_depth(saved(name, array)), DEPTH, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("a.png", DEPTH.astype(np.uint8), "8-bit"),
        ("a.png", PACKED + 9, "colour"),
        ("a.npy", DEPTH * 50, "--depth-scale"),
        ("a.npy", DEPTH // 20, "--depth-scale"),
        ("a.png", np.zeros((4100, 4100), np.uint16), "limit"),
    ],
)
def test_what_is_not_depth_is_named(name, array, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_depth(saved(name, array))


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.npy"])
@pytest.mark.parametrize("length", [0, 20, 70])
def test_a_truncated_file_is_named(name, length):
    Path(name).write_bytes(saved(name, DEPTH).read_bytes()[:length])
    with pytest.raises(InputError, match=f"{name}: it cannot be read"):
        read_depth(Path(name))


@given(strategies.floats(0.01, 1000))
def test_a_stated_scale_is_obeyed(scale):
    np.testing.assert_allclose(as_millimetres(DEPTH / scale, scale), DEPTH, rtol=1e-5)


def test_a_small_hand_before_a_huge_background_value_is_accepted():
    frame = np.full((240, 320), 65535, np.uint16)
    frame[100:120, 100:120] = 900
    for values in (frame, frame / 1000):
        assert as_millimetres(values)[110, 110] == pytest.approx(900)


def test_a_preset_that_does_not_fit_the_frame_is_refused():
    with pytest.raises(InputError, match="20 x 16, but this camera's are 640 x 480"):
        read_depth(saved("a.png", DEPTH), camera=PRESETS["nyu"])


@pytest.mark.parametrize(
    "camera", ["Kinect2", "363.9,363.9,255.4,206.3", " 363.9, 363.9; 255.4 206.3", (363.9, 363.9, 255.4, 206.3)]
)
def test_ways_to_name_a_camera(camera):
    assert as_camera(camera).intrinsics == PRESETS["kinect2"].intrinsics


@pytest.mark.parametrize("camera", ["kinect9", "1,2,3", "0,0,320,240", "nan,500,320,240", None])
def test_a_bad_camera_is_refused(camera):
    with pytest.raises(InputError, match="camera"):
        as_camera(camera)


def test_a_real_nyu_frame(samples):
    assert read_depth(samples / "data/depth/nyu/test/depth_1_0000001.png")[268, 210] == 752
