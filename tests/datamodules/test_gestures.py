import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from datamodules import DHGDataModule, DHGDepthDataModule, SHRECDataModule, SHRECDepthDataModule
from datamodules.gestures import files
from datamodules.gestures.files import DHG_LAYOUT, SHREC_LAYOUT, read_trials, read_world
from handlab.errors import InputError
from handlab.gestures import NAMES
from handlab.skeletons import SHREC22
from tests.helpers import seeds, share_just_behind_the_surface, whole_split

FIRST = "gesture_1/finger_1/subject_2/essai_1"


def subjects(data, split):
    return {trial.subject for trial in data.splits.trials(split)}


def write_dhg_by_hand(first, last):
    """Row r of the one sequence lies r millimetres farther than half a metre."""
    for subject in (1, 2):
        (folder := Path(f"dhg/gesture_3/finger_2/subject_{subject}/essai_4")).mkdir(parents=True)
        (folder / "skeleton_world.txt").write_text("".join(f"0.3 -0.2 {0.5 + r / 1000} " * 22 + "\n" for r in range(6)))
    Path("dhg/informations_troncage_sequences.txt").write_text(f"3 2 1 4 {first} {last}\n3 2 2 4 0 5\n")


def test_dhg_keeps_both_ends_of_the_trimmed_rows_and_numbers_its_depth_from_one():
    write_dhg_by_hand(2, 4)
    data = DHGDataModule("dhg")
    batch = next(iter(data.test_dataloader()))
    np.testing.assert_allclose(batch.joints_xyz_mm[0, :, 0], [[300, 200, z] for z in (502, 503, 504)], rtol=1e-6)
    assert NAMES[28][batch.label] == "Expand (whole hand)"
    paths = files.depth_paths(DHG_LAYOUT, data.root, data.splits.trials("test")[0])
    assert [path.name for path in paths] == ["depth_3.png", "depth_4.png", "depth_5.png"]


@pytest.mark.parametrize(("first", "last", "message"), [(2, 6, "has 6 rows.*needs 7"), (4, 2, "no frames")])
def test_trimming_that_cannot_be_right_is_named(first, last, message):
    write_dhg_by_hand(first, last)
    with pytest.raises(InputError, match=message):
        DHGDataModule("dhg").test_dataloader()


def test_real_shrec_files_and_what_unshearing_does_to_their_bones(samples):
    root, spreads = samples / "data/gesture/shrec17_sample", []
    first, second = SHREC22.indices(("index_mcp", "pinky_mcp"))
    for unshear in (False, True):
        data = SHRECDataModule(str(root), unshear=unshear)
        widths = [(joints[:, first] - joints[:, second]).norm(dim=1) for joints, *_ in data.samples("train")]
        spreads.append(np.mean([width.std() / width.mean() for width in widths]))
    assert spreads[1] < spreads[0] / 2
    listed = np.loadtxt(root / "train_gestures.txt", int)
    assert [gesture.label + 1 for gesture in data.samples("train")] == listed[:, 5].tolist()
    assert min(len(gesture.joints_xyz_mm) for gesture in data.samples("test")) == 7


def test_the_real_trimming_list_gives_twenty_even_folds(samples):
    root = samples / "data/gesture/dhg"
    assert sum(len(trial.rows) for trial in read_trials(DHG_LAYOUT, root)) == 99_663
    folds = [DHGDataModule(str(root), subject).splits for subject in range(1, 21)]
    assert {(len(fold.trials("train")), len(fold.trials("test"))) for fold in folds} == {(2660, 140)}


def test_no_subject_is_in_two_splits(shrec_root, dhg_root):
    for data in (SHRECDataModule(str(shrec_root), [3, 9]), DHGDepthDataModule(str(dhg_root), 2, [3])):
        train, val, test = (subjects(data, split) for split in ("train", "val", "test"))
        assert 3 in val
        assert len(train | val | test) == len(train) + len(val) + len(test) > 3
    with pytest.raises(InputError, match="1, who is not a training subject"):
        SHRECDataModule(str(shrec_root), [1]).train_dataloader()
    with pytest.raises(InputError, match="no test sequence"):
        DHGDataModule(str(dhg_root), 21).test_dataloader()


def test_the_trackers_joints_lie_in_the_mirrored_depth(shrec_root, dhg_root):
    for data in (SHRECDepthDataModule(str(shrec_root), stride=3), DHGDepthDataModule(str(dhg_root))):
        assert share_just_behind_the_surface(whole_split(data, "test")) > 0.8


def test_either_name_for_shrecs_depth_is_read(shrec_root):
    root = shutil.copytree(shrec_root, Path("shrec"))
    for path in root.rglob("*_depth.png"):
        path.rename(path.with_name(f"depth_{path.name.split('_')[0]}.png"))
    renamed, original = (whole_split(SHRECDepthDataModule(str(r)), "test") for r in (root, shrec_root))
    assert renamed.depth_mm.equal(original.depth_mm)


@given(seeds)
def test_skeletons_survive_their_file_and_the_depth_camera(seed):
    joints = np.random.default_rng(seed).uniform((-200, -200, 200), (200, 200, 800), (3, 22, 3)).astype(np.float32)
    files.write_skeletons(SHREC_LAYOUT, Path(), files.from_depth_camera(joints))
    np.testing.assert_allclose(files.to_depth_camera(read_world(Path("skeletons_world.txt"))), joints, atol=0.01)
    pixels = joints[..., :2] / joints[..., 2:] * 463.889 + (320, 240)
    np.testing.assert_allclose(np.loadtxt("skeletons_image.txt").reshape(3, 22, 2), pixels, atol=0.51)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (f"{FIRST}/skeletons_world.txt", lambda text: text.partition("\n")[2], "rows, but the dataset's list needs"),
        (f"{FIRST}/skeletons_world.txt", lambda text: text[:-40], "numbers, but the rows before it have 66"),
        (f"{FIRST}/skeletons_world.txt", lambda text: text.replace("0.", ""), "Give x, y and z in metres"),
        ("train_gestures.txt", lambda text: text + text, "twice"),
        ("train_gestures.txt", lambda text: "15" + text[1:], "not from 1 to 14"),
        ("train_gestures.txt", lambda text: text.replace("\n", " 1\n"), "7 whole numbers"),
    ],
)
def test_a_damaged_file_is_named(shrec_root, name, damage, message):
    root = shutil.copytree(shrec_root, Path("shrec"), ignore=shutil.ignore_patterns("*.png"))
    (root / name).write_text(damage((root / name).read_text()))
    with pytest.raises(InputError, match=message):
        SHRECDataModule(str(root)).train_dataloader()


def test_checking_needs_no_depth_but_notices_a_missing_file(shrec_root, handlab_ok, handlab_fails):
    root = shutil.copytree(shrec_root, Path("shrec"), ignore=shutil.ignore_patterns("*.png"))
    assert "12 of 12" in handlab_ok("data", "check", "shrec", root)
    (root / FIRST / "skeletons_world.txt").unlink()
    assert "incomplete: skeleton files" in handlab_fails("data", "check", "shrec", root)
