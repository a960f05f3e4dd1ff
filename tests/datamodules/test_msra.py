import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, strategies

from datamodules import MSRADataModule
from datamodules.depth import msra
from datamodules.formats.centres import read_centres
from datamodules.formats.tables import as_joints, read_counted_rows
from handlab.errors import InputError
from handlab.geometry import project
from tests.helpers import share_just_behind_the_surface, whole_split

FILE = struct.pack("<6i6f", 320, 240, 10, 20, 13, 22, 301, 0, 303.5, 304, 305, 306)


@pytest.fixture
def copy(msra_root):
    return Path(shutil.copytree(msra_root, "downloads/cvpr15_MSRAHandGestureDB"))


def read(content):
    Path("000000_depth.bin").write_bytes(content)
    return msra.read_frame(Path("000000_depth.bin"))[0]


def write_centres(root, part, subjects, axes=(1, -1, 1)):
    centres = np.concatenate([msra.read_subject(root / f"P{subject}")[1].mean(1) for subject in subjects])
    np.savetxt(root / f"center_{part}_3_refined.txt", centres * axes)


def test_bytes_laid_out_by_hand():
    depth = read(FILE)
    assert depth.shape == (240, 320)
    assert depth[20:22, 10:13].tolist() == [[301, 0, 303.5], [304, 305, 306]]
    assert np.count_nonzero(depth) == 5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "truncated"),
        (FILE[:-1], "truncated: it has 47 bytes, and its box needs 48"),
        (FILE + b"\0", "too long"),
        (np.full(320 * 240, 500, "<f4").tobytes(), "2014 tracking set"),
        (struct.pack("<6i", 320, 240, 0, 0, 2**30, 2**30), "a box inside"),
    ],
    ids=range(5),
)
def test_a_damaged_frame_is_named(content, message):
    with pytest.raises(InputError, match=f"000000_depth.bin .*{message}"):
        read(content)


@given(strategies.integers(0, len(FILE) - 1), strategies.integers(0, 255))
def test_any_changed_byte_gives_a_finite_frame_or_a_message(tmp_path_factory, place, value):
    path = tmp_path_factory.mktemp("bin") / "a.bin"
    path.write_bytes(FILE[:place] + bytes([value]) + FILE[place + 1 :])
    try:
        depth, _ = msra.read_frame(path)
    except InputError:
        assert place < 24
    else:
        assert ((depth >= 0) & np.isfinite(depth)).all()


def test_a_fold_tests_on_one_subject_and_trains_on_the_others(msra_root):
    data = MSRADataModule(str(msra_root), test_subject=8)
    training, test = whole_split(data, "train"), whole_split(data, "test")
    assert training.sample.tolist() == list(range(8 * 17))
    assert test.cube_mm.tolist() == [150] * 17
    assert training.cube_mm[::17].tolist() == pytest.approx([200, 200, 200, 180, 180, 180, 170, 160])
    assert torch.cdist(test.joints_xyz_mm.flatten(1), training.joints_xyz_mm.flatten(1)).min() > 1
    assert share_just_behind_the_surface(training) > 0.9
    assert torch.equal(torch.from_numpy(data.sample("train", 40).joints_xyz_mm), training.joints_xyz_mm[40])
    assert whole_split(MSRADataModule(str(msra_root), wrist=False), "test").joints_xyz_mm.shape == (17, 20, 3)


def test_published_centres_are_shared_out_among_the_subjects(copy):
    write_centres(copy, "train", [0, 1, 2, 4, 5, 6, 7, 8])
    batch = whole_split(MSRADataModule("downloads", test_subject=3), "train")
    torch.testing.assert_close(batch.centre_xyz_mm, batch.joints_xyz_mm.mean(1), atol=0.01, rtol=0)


def test_centres_are_refused_for_the_other_release_even_where_the_count_matches(copy, monkeypatch):
    write_centres(copy, "test", [3])
    monkeypatch.setattr(msra, "RELEASE_WITHOUT_CENTRES", (17,) * 9)
    with pytest.raises(InputError, match=r"center_test_3_refined.txt is for MSRA's release of 76,391"):
        MSRADataModule(str(copy), test_subject=3).check_files("test")
    assert MSRADataModule(str(copy), test_subject=3, centres="found").protocol("test")["frames"] == 17


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda root: write_centres(root, "test", [3], (1, -1, -1)), "behind the camera"),
        (lambda root: write_centres(root, "test", [3, 4]), "has 34 rows"),
        (lambda root: (root / "P3/I/joint.txt").write_text("2\n" + "1 2 -300 " * 21), "has 2 frames, but it has 1"),
        (lambda root: (root / "P3/I/joint.txt").write_text("1\n" + "1 2 300 " * 21), "z is positive"),
        (lambda root: shutil.rmtree(root / "P3/TIP"), "TIP/joint.txt is missing"),
        (lambda root: (root / "P3/Y/000000_depth.bin").write_bytes(FILE[:30]), "Y/000000_depth.bin is truncated"),
    ],
)
def test_damage_is_named(copy, damage, message):
    damage(copy)
    with pytest.raises(InputError, match=message):
        whole_split(MSRADataModule(str(copy), test_subject=3), "test")


def test_real_labels_centres_and_releases(samples):
    folder = samples / "data/depth/msra"
    path = folder / "P3/1/joint.txt"
    joints = as_joints(path, read_counted_rows(path), 21) * msra.STORED_AXES
    middle = project(torch.from_numpy(joints[0].mean(0, keepdims=True)), torch.tensor(msra.CAMERA.intrinsics))
    assert middle[0].tolist() == pytest.approx([145.2, 183.2, 312.4], abs=0.1)
    Path("centres.txt").write_text("\n".join((folder / "center_test_3_refined.txt").read_text().splitlines()[:4]))
    centres = read_centres(Path("centres.txt"), joints, msra.CAMERA, y_up=True)
    assert np.linalg.norm(centres - joints.mean(1), axis=1).max() < 25

    listed = (folder / "msra_test_list.txt").read_text().split()
    assert tuple(sum(name.startswith(f"P{n}/") for name in listed) for n in range(9)) == msra.RELEASE_WITHOUT_CENTRES
    assert tuple(dict.fromkeys(name.split("/")[1] for name in listed)) == msra.GESTURES
    rows = [len((folder / f"center_test_{n}_refined.txt").read_text().splitlines()) for n in range(4)]
    assert tuple(rows) == msra.RELEASE_WITH_CENTRES[:4]
