from pathlib import Path

import numpy as np

from datamodules import BigHandDataModule
from datamodules.simulate.bighand import simulate_bighand
from handlab.skeletons import HAND21
from tests.helpers import share_just_behind_the_surface, whole_split


def test_labels_lie_on_the_pixels_and_the_end_is_held_out():
    simulate_bighand(Path("bighand"), frames=8)
    data = BigHandDataModule("bighand", test_share=0.25)
    assert [len(whole_split(data, split).sample) for split in ("train", "test")] == [6, 2]
    assert share_just_behind_the_surface(whole_split(data, "train")) > 0.9


def test_the_whole_datasets_labels_laid_out_by_hand_need_no_frames():
    folder = Path("full_annotation/Subject_2")
    folder.mkdir(parents=True)
    values = "\t".join(f"{joint}\t0\t500" for joint in range(21))
    (folder / "1 75_loc_shift_made_by_qi_20180112_v2.txt").write_text(
        "".join(f"{n:08d}\t{values}\t\r\n" for n in (0, 7, 8, 9))
    )
    (folder / "README.txt").write_text("Labels of subject 2")
    (recording,) = BigHandDataModule(".").recordings("train")
    assert recording.paths[1] == Path("Subject_2/1 75/image_D00000007.png").resolve()
    stored_as = dict(zip(HAND21.joints, recording.joints_xyz_mm[0, :, 0], strict=True))
    names = ("wrist", "thumb_cmc", "pinky_mcp", "thumb_mcp", "thumb_tip", "index_pip", "pinky_tip")
    np.testing.assert_array_equal([stored_as[name] for name in names], [0, 1, 5, 6, 8, 9, 20])
