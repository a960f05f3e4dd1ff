import json
from pathlib import Path

import numpy as np
import pytest

from handlab.errors import InputError
from handlab.sensing.cameras import as_camera
from handlab.sensing.recordings import list_frames, read_pixels
from handlab.sequences import subsampled

UNITS_MM = [10, 0.5, 0.25, 0.125, 0.1]
RECORDINGS = {
    "depth/kinect2_unlabelled": "kinect2",
    "depth/nyu/labelled": "nyu",
    "real/cvar/P4": "224.5,230.5,160,120",
    "real/asl": "580,580,128,128",
}


def stored(depth_mm, unit_mm):
    return (np.asarray(depth_mm) / unit_mm).round().clip(0, 65535).astype(np.uint16)


@pytest.mark.parametrize("unit_mm", UNITS_MM)
def test_another_unit_is_refused_with_the_right_one(handlab_ok, handlab_fails, frames, unit_mm):
    np.save("take.npy", stored(frames[:3], unit_mm))
    command = ("predict", "take.npy", "--camera", "nyu", "--out", "out", "--no-overlay")
    assert f"there is one at {unit_mm}," in handlab_fails(*command)
    assert not Path("out").exists()
    assert "3 ok" in handlab_ok(*command, "--depth-scale", unit_mm)


@pytest.mark.parametrize(
    "command",
    [
        "adapt rec --camera nyu --out out",
        "data check depth-folder rec --camera nyu",
        "fit --config experiments/dsf/own-frames.yaml --data.root rec --data.camera nyu --data.hand right",
    ],
)
def test_nothing_learns_from_frames_in_another_unit(handlab_fails, frames, command):
    Path("rec").mkdir()
    np.save("rec/take.npy", stored(frames, 0.5))
    assert "there is one at 0.5," in handlab_fails(*command.split())


@pytest.mark.parametrize("unit_mm", UNITS_MM)
@pytest.mark.parametrize("name", RECORDINGS)
def test_the_advice_is_right_for_real_hands(estimator, samples, name, unit_mm):
    frames = stored([frame.read() for frame in subsampled(list_frames(samples / "data" / name), 4)], unit_mm)
    # Real hands differ by as much as these two units do, so the message gives both.
    with pytest.raises(
        InputError, match=f"there is one at {unit_mm}," + f"|At {unit_mm} it" * (unit_mm in (0.1, 0.125))
    ):
        estimator.unit_check(as_camera(RECORDINGS[name]), None).verify(frames)


@pytest.mark.parametrize("name", ["no_hand/kitchen", "no_hand/office", "two_hands", "missed/open-hand"])
def test_real_scenes_without_a_clear_hand_are_not_taken_for_a_wrong_unit(estimator, samples, name):
    folder = samples / "data/real" / name
    camera = as_camera(json.loads((folder / "camera.json").read_text()))
    assert estimator.unit_check(camera, None).verify(list(read_pixels(list_frames(folder)))) is None


def test_python_refuses_the_false_hands_of_another_unit_too(estimator, samples):
    camera = RECORDINGS["real/cvar/P4"]
    frames = stored(
        [frame.read() for frame in list_frames(samples / "data/real/cvar/P4")[:61:20]], 0.5
    )  # the last gives one
    with pytest.raises(InputError, match=r"there is one at 0\.5,.* as depth_scale"):
        estimator(frames, camera)
    with pytest.raises(InputError, match=r"there is one at 0\.5,"):
        list(map(estimator.tracker(camera), frames))
