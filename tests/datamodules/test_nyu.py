import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.io import loadmat, savemat

from datamodules import NYUDataModule
from datamodules.depth import cache, nyu
from datamodules.formats.centres import read_centres
from datamodules.simulate.person import stranger_hand
from handlab.errors import InputError
from handlab.geometry import CropWindow, back_project, project
from handlab.hand import open_hand
from handlab.skeletons import NYU14, NYU36
from tests.helpers import whole_split

INTRINSICS = torch.tensor(nyu.CAMERA.intrinsics)


@pytest.fixture
def copy(nyu_root):
    return Path(shutil.copytree(nyu_root, "数据 nyu/dataset"))


def batch_of(root, **options):
    return next(iter(NYUDataModule(str(root), batch_size=100, **options).test_dataloader()))


def write_centres(root, axes=nyu.Y_UP):
    centres = nyu.read_joints(root / "test")[0].mean(1)
    np.savetxt(root / "test/center_test_refined.txt", centres * axes)
    return centres


def test_labels_lie_just_behind_the_pixels_in_all_three_views(nyu_root):
    batch = batch_of(nyu_root)
    assert batch.joints_xyz_mm.shape == (15, 14, 3)
    assert batch.sample.tolist() == list(range(15))
    assert batch.view.tolist() == [0] * 5 + [1] * 5 + [2] * 5
    u, v, z = project(batch.joints_xyz_mm, batch.intrinsics).unbind(-1)
    behind = z - batch.depth_mm[torch.arange(15)[:, None], v.round().long(), u.round().long()]
    assert ((behind > -5) & (behind < 80)).view(3, -1).float().mean(1).min() > 0.75
    assert (batch.centre_xyz_mm - batch.joints_xyz_mm.mean(1)).norm(dim=-1).max() < 60


def test_dsfs_joints_are_the_first_eleven(nyu_root):
    assert torch.equal(batch_of(nyu_root, joints=11).joints_xyz_mm, batch_of(nyu_root).joints_xyz_mm[:, :11])


def test_a_crop_from_the_cache_equals_one_from_the_whole_frame(nyu_root):
    batch = batch_of(nyu_root, test_views=1)
    frames = np.stack([nyu.read_frame(nyu_root / "test" / nyu.frame_name(0, row))[0] for row in range(5)])
    window = CropWindow.around(batch.centre_xyz_mm + 10, batch.cube_mm * 1.2)
    cached, whole = (
        window.cut(batch.depth_mm, batch.intrinsics, 128),
        window.cut(torch.from_numpy(frames), INTRINSICS, 128),
    )
    assert (cached == whole).float().mean() > 0.9995  # a ray can round either way at a pixel's edge


def test_the_second_subject_has_a_smaller_cube(copy, monkeypatch):
    monkeypatch.setattr(nyu, "SECOND_SUBJECT_FROM", 3)
    assert batch_of(copy, test_views=1).cube_mm.tolist() == pytest.approx([250] * 3 + [250 * 5 / 6] * 2)


def test_published_centres_are_used_and_carried_to_the_side_views(copy):
    write_centres(copy)
    expected = nyu.read_joints(copy / "test").mean(2).reshape(-1, 3)
    np.testing.assert_allclose(batch_of(copy.parent).centre_xyz_mm, expected, atol=0.01)
    assert "V2V" in NYUDataModule(str(copy)).protocol("test")["centres"]
    assert "detector" in NYUDataModule(str(copy), centres="found").protocol("test")["centres"]


def test_an_invalid_centre_leaves_one_frame_out_and_shifts_no_other(copy, nyu_root):
    write_centres(copy)
    path = copy / "test/center_test_refined.txt"
    lines = path.read_text().splitlines()
    path.write_text("\n".join([lines[0], "invalid invalid invalid", *lines[2:]]))
    batch = batch_of(copy)
    assert torch.equal(batch.joints_xyz_mm, batch_of(nyu_root).joints_xyz_mm[batch.sample])
    assert NYUDataModule(str(copy)).protocol("test")["frames_left_out"] == 3


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda root: write_centres(root, axes=1), "y axis points down"),
        (lambda root: (root / "test/center_test_refined.txt").write_text("1 2 700"), "has 1 rows"),
        (lambda root: (root / "test/joint_data.mat").unlink(), "joint_data.mat is missing"),
        (lambda root: (root / "test/joint_data.mat").write_text("?"), "joint_data.mat: it cannot be read"),
        (lambda root: savemat(root / "test/joint_data.mat", {"joint_xyz": np.ones((5, 36, 3))}), "has shape"),
        (lambda root: (root / "test/depth_2_0000003.png").unlink(), "starting with depth_2_0000003.png"),
        (lambda root: (root / "test/depth_1_0000002.png").write_text(""), "depth_1_0000002.png: it cannot be read"),
        (shutil.rmtree, "Download it from"),
    ],
)
def test_damage_is_named(copy, damage, message):
    damage(copy)
    with pytest.raises(InputError, match=message):
        batch_of(copy)


def test_the_cache_is_reused_until_an_input_changes(copy):
    def cache():
        return NYUDataModule(str(copy), test_views=1).parts("test")[0].cache

    built = cache().path.stat().st_mtime_ns
    assert cache().path.stat().st_mtime_ns == built
    shutil.copy(copy / "test/depth_1_0000005.png", copy / "test/depth_1_0000001.png")
    np.testing.assert_array_equal(cache()[0].depth_mm, cache()[4].depth_mm)
    cache().path.write_text("damaged")
    assert cache()[0].depth_mm.any()


def test_a_failed_rebuild_leaves_the_old_cache_whole(copy):
    path = NYUDataModule(str(copy), test_views=1).parts("test")[0].cache.path
    before = path.read_bytes()
    (copy / "test/depth_1_0000004.png").write_text("")
    with pytest.raises(InputError):
        batch_of(copy)
    assert path.read_bytes() == before
    assert not list(cache.cache_folder().glob(".*partial*"))


def test_an_open_cache_can_go_to_workers(nyu_root):
    frames = NYUDataModule(str(nyu_root)).parts("test")[0]
    expected = frames[1].patch.depth_mm
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(frames))[1].patch.depth_mm, expected)
    assert torch.equal(batch_of(nyu_root, workers=1).depth_mm, batch_of(nyu_root).depth_mm)


def test_validation_frames_are_not_trained_on(nyu_root):
    data = NYUDataModule(str(nyu_root), validation_frames=4, batch_size=100)
    assert sorted(next(iter(data.train_dataloader())).sample.tolist()) == list(range(8))
    assert next(iter(data.val_dataloader())).sample.tolist() == [8, 9, 10, 11]


@pytest.mark.parametrize(("train_on", "frames"), [("test", 5), ("both", 17)])
def test_test_frames_can_be_trained_on_from_the_first_view_and_without_labels(nyu_root, train_on, frames):
    batch = whole_split(NYUDataModule(str(nyu_root), train_on=train_on), "train")
    assert batch.sample.tolist() == list(range(frames))
    assert torch.equal(batch.centre_xyz_mm[-5:], batch_of(nyu_root).centre_xyz_mm[:5])
    assert (batch.joints_xyz_mm, batch.skeleton) == (None, None)


def test_the_simulator_writes_nyus_conventions(nyu_root):
    labels = loadmat(nyu_root / "test/joint_data.mat")
    (u, v, d), (x, y, z) = labels["joint_uvd"].T, labels["joint_xyz"].T
    np.testing.assert_allclose([x, y, z], [(u - 320) * d / 588.03, (240 - v) * d / 587.07, d], atol=0.01)


def test_the_simulated_hand_is_outside_the_shape_space():
    hand = open_hand()
    basis = torch.cat([hand.shape_directions, hand.template.T[None]]).flatten(1).T.double()
    change = (stranger_hand().template - hand.template).T.flatten().double()
    unexplained = change - basis @ torch.linalg.lstsq(basis, change).solution
    assert unexplained.view(3, -1).norm(dim=0).mean() > 0.3


def test_real_labels_and_centres_agree_in_our_frame(samples):
    folder = samples / "data/depth/nyu"
    uvd = np.stack([np.loadtxt(folder / f"labels36/joint_1_{axis}.csv", delimiter=",") for axis in "uvd"], axis=-1)
    joints = back_project(torch.from_numpy(uvd), INTRINSICS).numpy()
    scored = NYU36.indices(NYU14.joints)
    published = np.loadtxt(samples / "data/depth/eval/nyu/nyu_test_groundtruth_label.txt").reshape(-1, 14, 3)
    np.testing.assert_allclose(uvd[:, scored], published, atol=0.06)
    centres = read_centres(folder / "test/center_test_refined.txt", joints, nyu.CAMERA, y_up=True)
    assert np.linalg.norm(centres - joints.mean(1), axis=1).mean() < 25
