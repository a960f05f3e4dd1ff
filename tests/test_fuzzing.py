"""Our own readers either read a damaged file or name it. HANDLAB_FUZZ=100000 tries that many files with each."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from PIL import Image

from datamodules import KeypointsDataModule
from datamodules.depth import msra
from datamodules.formats import tables
from datamodules.gestures.files import read_world
from datamodules.multiview import humaneva_files, humaneva_mocap
from datamodules.multiview.humaneva_files import Download, Take
from handlab.errors import InputError
from handlab.sensing.cameras import as_camera
from tests.helpers import edited, edits, fuzzing

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TAKE = Take("S1", "Walking", 9, 13)


def read_timing(path):
    for camera in humaneva_files.COLOUR_CAMERAS[1:] + humaneva_files.GREY_CAMERAS:
        (path.parent / Path(TAKE.sync(camera)).name).write_text("5\n10\n2\n")
    starts, *rest = Download(Path()).timing(TAKE)
    assert min(starts) >= 0
    return [*starts, *rest]


def read_hands(_):
    Image.new("RGB", (40, 30)).save("hands/a.png")
    return [
        [*hand.box, *hand.joints_uv.ravel()]
        for split in ("train", "test")
        for hand in KeypointsDataModule(root="hands").subjects(split)
    ]


COCO = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": [{"image_id": 1, "keypoints": [*range(63)]}]}
ROS = "width: 640\nheight: 480\ncamera_matrix: {data: [500, 0, 320, 0, 500, 240, 0, 0, 1]}\nd: [0.1, 0, 0, 0, 0]\n"
READERS = {
    "0_depth.bin": (
        np.int32([320, 240, 5, 6, 7, 9]).tobytes() + np.full(6, 400, "<f4").tobytes(),
        lambda path: msra.read_frame(path)[0],
    ),
    "camera.yaml": (ROS.encode(), lambda path: [*(camera := as_camera(str(path))).intrinsics, *camera.distortion]),
    "camera.json": (
        b'{"width": 64, "height": 48, "intrinsic_matrix": [50, 0, 0, 0, 50, 0, 32, 24, 1]}',
        lambda path: as_camera(str(path)).intrinsics,
    ),
    "C1.cal": (
        "\n".join(["700", "700", "320", "240", *"000000100010001", "5", "6", "7"]).encode(),
        lambda path: [*(c := humaneva_files.read_calibration(path)).lens, *c.camera.ravel()],
    ),
    TAKE.sync("C1"): (b"3\n12\n2.001\n", read_timing),
    "S1.mp": (
        b"$LShoulderOffset = 40.5\n$RShoulderOffset = 41\n",
        lambda path: [*humaneva_mocap.read_shoulder_offsets(path).values()],
    ),
    "joint.txt": (b"2\n1.5 2 3\n4 5 -6\n", lambda path: tables.as_joints(path, tables.read_counted_rows(path), 1)),
    "labels.txt": (
        b"a/b.png 1.5 2 3\nc.png 4 5 6\n",
        lambda path: tables.as_joints(path, tables.read_named_rows(path)[1], 1),
    ),
    "skeleton.txt": (b"0.4 -0.3 0.5 " * 22 + b"\n", read_world),
    "hands/a.txt": (b"0 0.5 0.5 1 1" + b" 0.2 0.3 2 0.7 0.6 2 0 0 0" * 7, read_hands),
    "hands/a.json": (json.dumps(COCO).encode(), read_hands),
}


@pytest.mark.parametrize("name", READERS)
def test_the_sound_file_is_read(name):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(READERS[name][0])
    assert np.any(READERS[name][1](path))


@pytest.mark.parametrize("name", READERS)
@fuzzing
@given(edits)
@example([(0.953125, 1, b"nan")])
@example([(0.78125, 0, b"-")])
@example([(0.96875, 0, b"1e39")])
@example([(0.94140625, 2, b"1e308")])
def test_a_damaged_file_gives_finite_numbers_or_is_named(name, changes):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    content, read = READERS[name]
    path.write_bytes(edited(content, changes))
    try:
        outcome = read(path)
    except InputError as error:
        outcome = str(error)
    assert path.parts[0] in outcome or path.name in outcome if isinstance(outcome, str) else np.isfinite(outcome).all()
