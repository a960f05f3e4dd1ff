import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from datamodules import ICVLDataModule
from datamodules.formats.uvd import read_result_file, write_result_file
from datamodules.simulate.icvl import simulate_icvl
from handlab.errors import InputError
from handlab.geometry import project
from handlab.sensing.cameras import PRESETS
from handlab.skeletons import ICVL16
from tests.helpers import share_just_behind_the_surface, whole_split


@pytest.fixture
def copy(icvl_root):
    return Path(shutil.copytree(icvl_root, "icvl"))


def write_centres(root, axes=1):
    """One for every line, the rotated copies and the missing frame included."""
    rows = np.array([line.split()[1:] for line in (root / "Training/labels.txt").read_text().splitlines()], float)
    u, v, d = rows.reshape(len(rows), 16, 3).mean(1).T
    centres = np.stack([(u - 160) * d / 240.99, (v - 120) * d / 240.96, d], axis=1)
    np.savetxt(root / "Training/center_train_refined.txt", centres * axes)


def test_a_frame_laid_out_by_hand_is_mirrored_with_its_labels():
    Path("Depth/test_seq_1").mkdir(parents=True)
    depth = np.full((240, 320), 32001, np.uint16)
    depth[100:140, 180:220], depth[110, 190] = 350, 341
    Image.fromarray(depth).save("Depth/test_seq_1/image_0000.png")
    for name in ("test_seq_1.txt", "test_seq_2.txt"):
        Path(name).write_bytes(b"test_seq_1/image_0000.png" + b" 190 110 350" * 16 + b" \r\r\n")
    batch = whole_split(ICVLDataModule("."), "test")
    u, v, _ = project(batch.joints_xyz_mm, batch.intrinsics)[0, 0].round().long()
    assert batch.depth_mm[0, v, u] == 341
    assert batch.joints_xyz_mm[0, 0].tolist() == pytest.approx([-30 * 350 / 240.99, -10 * 350 / 240.96, 350])
    assert batch.depth_mm.max() == 350


@pytest.mark.parametrize("rotated_copies", [False, True])
def test_labels_lie_on_the_pixels(icvl_root, rotated_copies):
    data = ICVLDataModule(str(icvl_root), rotated_copies=rotated_copies)
    batch = whole_split(data, "train")
    assert len(batch.sample) == 12 + 16 * rotated_copies
    assert share_just_behind_the_surface(batch) > 0.9
    assert data.protocol("train")["frames_left_out"] == 1


def test_both_layouts_give_the_same_batches(icvl_root):
    simulate_icvl(Path("merged"), frames=12, test_frames=5, merged=True)
    for split in ("train", "test"):
        merged, original = (whole_split(ICVLDataModule(str(root)), split) for root in ("merged", icvl_root))
        torch.testing.assert_close(merged[:7], original[:7])


def test_a_missing_image_and_an_invalid_centre_shift_no_other_row(copy):
    write_centres(copy)
    path = copy / "Training/center_train_refined.txt"
    path.write_text("\n".join(["invalid invalid invalid", *path.read_text().splitlines()[1:]]))
    (copy / "Training/Depth/201403121135/image_0004.png").unlink()
    data = ICVLDataModule(str(copy))
    batch = whole_split(data, "train")
    assert (data.protocol("train")["frames"], data.protocol("train")["frames_left_out"]) == (10, 3)
    assert (batch.centre_xyz_mm - batch.joints_xyz_mm.mean(1)).norm(dim=1).max() < 3
    assert share_just_behind_the_surface(batch) > 0.9


def as_8_bit(root):
    Image.new("L", (320, 240), 7).save(root / "Training/Depth/201403121135/image_0003.png")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (as_8_bit, r"image_0003.png: it is an 8-bit"),
        (lambda root: write_centres(root, axes=[1, -1, 1]), r"center_train_refined.txt: its y axis points up"),
        (lambda root: (root / "center_train_refined.txt").write_text("1 2 300\n" * 12), "has 12 rows .* needs 29"),
        (lambda root: shutil.rmtree(root / "Training/Depth"), "lack 13 frame"),
        (lambda root: (root / "Training/labels.txt").write_text("a/b.png 1 2 3"), "16 joints need 48"),
        (lambda root: (root / "Training/labels.txt").unlink(), "labels.txt is missing"),
    ],
)
def test_damage_is_named(copy, damage, message):
    damage(copy)
    with pytest.raises(InputError, match=message):
        whole_split(ICVLDataModule(str(copy)), "train")


def test_a_test_frame_may_not_be_missing(copy):
    (copy / "Testing/Depth/test_seq_2/image_0001.png").unlink()
    with pytest.raises(InputError, match="image_0001"):
        ICVLDataModule(str(copy)).check_files("test")


def test_real_labels_are_a_right_hand_here_and_are_written_back_as_published(samples):
    folder = samples / "data/depth"
    (recording,) = ICVLDataModule(str(folder / "icvl")).recordings("test")
    joints = torch.from_numpy(recording.joints_xyz_mm)
    assert np.linalg.norm(recording.centres_xyz_mm - recording.joints_xyz_mm.mean(1), axis=1).mean() == pytest.approx(
        13.3, abs=0.1
    )
    palm, index, pinky = joints[:, ICVL16.indices(("palm", "index_mcp", "pinky_mcp"))].unbind(1)
    assert (torch.linalg.cross(index - palm, pinky - palm)[:, 2] < 0).float().mean() > 0.95  # the palm faces us
    write_result_file(Path("ours.txt"), "icvl", joints)
    ours, published = (
        read_result_file(path, "icvl", ICVL16, PRESETS["icvl"])
        for path in (Path("ours.txt"), folder / "eval/icvl/icvl_test_groundtruth_label.txt")
    )
    torch.testing.assert_close(ours, published, atol=0.01, rtol=0)
