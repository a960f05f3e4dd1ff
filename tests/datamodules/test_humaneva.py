import shutil
from pathlib import Path

import numpy as np
import pytest

from datamodules import HumanEvaDataModule, HumanEvaTriplesDataModule
from datamodules.multiview.humaneva_files import COLOUR_CAMERAS, GREY_CAMERAS, Download, Take
from datamodules.multiview.humaneva_mocap import Points, body_joints, joints_at
from datamodules.rgb.augmentation import ImageAugmentation
from handlab.errors import InputError
from handlab.sensing.photo_crops import PhotoWindow
from handlab.skeletons import BODY15

WALKING = Take("S1", "Walking", 9, 13)


@pytest.fixture
def copy(humaneva_root):
    return Path(shutil.copytree(humaneva_root, "data"))


def write_sync(root, *rows):
    for camera, row in zip(COLOUR_CAMERAS + GREY_CAMERAS, rows, strict=True):
        (path := root / WALKING.sync(camera)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("\r\n".join(map(str, row)).encode())


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        # Camera BW1 starts 10 frames after C1, at mocap frame 100 - 2 x 19.
        ([(30, 100, 2), (30, 102, 2), (34, 100, 2), (20, 100, 2), *[(30, 100, 2)] * 3], ([10, 9, 14], 61, 2)),
        # The videos start before the motion capture, so they wait for it.
        ([(30, 11, 2), (31, 11, 2), *[(30, 11, 2)] * 5], ([24, 25, 24], 0, 2)),
    ],
)
def test_timing_by_hand(tmp_path, rows, expected):
    write_sync(tmp_path, *rows)
    assert Download(tmp_path).timing(WALKING) == expected


def test_joints_of_an_upright_body_laid_out_by_hand():
    origins = {"PEL": (0, 0, 900), "TRX": (0, 0, 1300), "HED": (0, 0, 1500)}
    for side, y in (("L", 100), ("R", -100)):
        origins |= {f"{side}FE": (0, y, 500), f"{side}TI": (0, y, 100)}
        origins |= {f"{side}CL": (0, 2 * y, 1300), f"{side}HU": (0, 2 * y, 1000), f"{side}RA": (0, 2 * y, 750)}
    steps = {"O": (0, 0, 0), "P": (0, 0, 400), "A": (7, 0, 0), "L": (0, 7, 0)}
    points = {
        f"S1:{name}{end}": np.add(origin, step) for name, origin in origins.items() for end, step in steps.items()
    }
    # These sizes make both tilts the angle of a 3-4-5 triangle.
    joints = body_joints(Points(Path(), list(points), np.array([[*points.values()]], float)), 1214, {"L": 450, "R": 0})
    at = dict(zip(BODY15.joints, joints[0].round(3).tolist(), strict=True))
    assert [at[name] for name in ("pelvis", "thorax", "head")] == [[-50, 0, 900], [-145, 0, 1260], [0, 0, 1616.103]]
    assert [at["left_elbow"], at["left_wrist"], at["right_wrist"]] == [
        [-180, 200, 1060],
        [-30, 200, 860],
        [0, -200, 750],
    ]
    assert [at[f"right_{name}"] for name in ("hip", "knee", "ankle")] == [[0, -100, z] for z in (900, 500, 100)]


def test_frames_between_captures_are_interpolated_and_those_by_a_gap_or_past_the_end_are_invalid(copy):
    def read(mocap_frame):
        write_sync(copy, *[(1, mocap_frame, 2)] * 7)
        return joints_at(Download(copy), WALKING, np.array([5, 7, 14]))

    (before, _), (between, is_valid), (after, _) = map(read, (1, 1.25, 2))
    np.testing.assert_allclose(between[0], 0.75 * before[0] + 0.25 * after[0])
    assert is_valid.tolist() == [True, False, False]


def test_labels_lie_in_boxes_that_came_from_the_background_and_invalid_frames_are_counted(humaneva_root):
    data = HumanEvaDataModule(root=humaneva_root)
    protocol = data.protocol("test")
    assert (protocol["frames"], protocol["frames_left_out"], protocol["simulated"]) == (54, 18, True)
    for body in data.bodies("test") + data.bodies("train"):
        tight, box = PhotoWindow.around(body.joints_uv), body.view.box
        assert box[:3] == pytest.approx(tight[:3], abs=0.2 * tight.side)


def test_triples_need_no_motion_capture_and_names_may_have_any_case(copy):
    for folder in copy.glob("*/Mocap_Data"):
        shutil.rmtree(folder)
    (copy / WALKING.video("C2")).rename(copy / "S1/Image_Data/WALKING_1_(c2).AVI")
    batch = next(iter(HumanEvaTriplesDataModule(root=copy, batch_size=100).test_dataloader()))
    assert batch.pixels.shape[:2] == (24, 3)
    assert (len(batch.moment.unique()), batch.rig.unique().tolist()) == (24, [0, 1, 2])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (WALKING.video("C1"), lambda content: content[: len(content) // 2], r"\(C1\).avi ends before"),
        (WALKING.video("C1"), lambda _: b"", "not a video"),
        (WALKING.sync("BW2"), None, r"\(BW2\).ofs is missing"),
        (WALKING.sync("C3"), lambda _: b"1\n1\n0\n", "ratio of their rates"),
        (WALKING.calibration("C2"), lambda content: content[:60], "must have 22"),
        (WALKING.calibration("C2"), lambda _: b"1\n" * 22, "not a camera"),
        (WALKING.mocap("Walking_1.c3d"), lambda _: b"nothing", "Walking_1.c3d"),
        (WALKING.mocap("Walking_1.c3d"), lambda content: content[: len(content) // 2], "Walking_1.c3d"),
        (WALKING.mocap("S1.mp"), lambda _: b"$Height = 1\n", "ShoulderOffset"),
        ("ranges.json", lambda _: b'{"S1_Walking": [9, 2]}', "must rise"),
    ],
)
def test_a_broken_file_is_named(copy, name, change, message):
    content = (copy / name).read_bytes()
    (copy / name).unlink()
    if change:
        (copy / name).write_bytes(change(content))
    with pytest.raises(InputError, match=message):
        HumanEvaDataModule(root=copy).bodies("test")


def test_crops_that_miss_the_body_are_refused(humaneva_root):
    with pytest.raises(InputError, match=r"augmentation\.empty"):
        HumanEvaDataModule(root=humaneva_root, augmentation=ImageAugmentation(empty=0.1))


def test_the_standard_ranges_are_used_unless_the_folder_has_its_own(tmp_path):
    takes = {take.name: take for take in Download(tmp_path).takes()}
    assert len(takes) == 14
    assert [len(takes["S2_Walking"].frames(for_training)) for for_training in (True, False)] == [438, 433]
