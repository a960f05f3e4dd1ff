import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch

from datamodules import HumanEvaDataModule, HumanEvaTriplesDataModule, MPIIDataModule
from datamodules.multiview.humaneva_files import Download
from datamodules.multiview.humaneva_mocap import read_points
from datamodules.simulate.humaneva import write_points
from handlab.errors import InputError
from handlab.methods.heatmaps.colour_network import Decoding
from handlab.methods.optimisation import Optimisation
from handlab.methods.stored import read_stored
from handlab.methods.tripose.labelling import PseudoLabelling
from handlab.methods.tripose.labels import read_pseudo_labels
from handlab.methods.tripose.lifting import Lifting
from handlab.methods.tripose.network import TriPose2D, TriPose3D, TriPoseArchitecture
from handlab.methods.tripose.pretrain import TriPosePretrain
from handlab.methods.tripose.scale import ADULT_BONES_MM, about_the_pelvis, bones_of
from handlab.methods.tripose.training import TriPoseTraining
from handlab.nn.counting import parameter_count
from tests.helpers import quiet_trainer

SMALL = TriPoseArchitecture(32, 1.25, "test_resnet", 4, width=24, skips=True, sigma=1)
QUICKLY = Optimisation(5e-3, schedule="cosine")


@pytest.fixture
def teacher():
    TriPose2D(SMALL).stored().write(path := Path("teacher.safetensors"))
    return str(path)


def label_with_a_perfect_teacher(root, teacher, out, cameras="known"):
    """Its detections are the true joints, but for one wrist that it finds in the wrong place in one view."""
    truth = HumanEvaDataModule(root=root)
    truth.crop_size, truth.padding = 32, 1.25
    joints_uv = torch.stack(
        [torch.from_numpy(crop.joints_uvd[:, :2]) for crop in map(truth.crops("train").__getitem__, range(72))]
    )
    joints_uv[4, 7] += 5
    phase = PseudoLabelling(teacher, lifting=Lifting(cameras))
    with patch.object(phase.network, "locate", return_value=(joints_uv, torch.ones(72, 15))):
        trainer = quiet_trainer(default_root_dir=out)
        return trainer.test(phase, HumanEvaTriplesDataModule(root=root, batch_size=24), verbose=False)[0]


def test_the_papers_sizes():
    assert [parameter_count(kind(TriPoseArchitecture())) for kind in (TriPose2D, TriPose3D)] == [35_334_863, 35_577_728]


def test_the_2d_network_learns(mpii_root):
    data, phase = (
        MPIIDataModule(root=mpii_root, batch_size=8),
        TriPosePretrain(SMALL, None, "random", Decoding(True), QUICKLY),
    )
    quiet_trainer(max_epochs=80).fit(phase, data)
    phase.eval().validation_step(next(iter(data.train_dataloader())))
    assert phase.scores.compute() > 70


def test_the_3d_network_learns(humaneva_root):
    data, phase = HumanEvaDataModule(root=humaneva_root, batch_size=6), TriPoseTraining(SMALL, None, "random", QUICKLY)
    del data.bodies("train")[6:]
    quiet_trainer(max_epochs=80).fit(phase, data)
    phase.eval().validation_step(next(iter(data.train_dataloader())))
    scores = phase.scores.compute()
    assert scores["mpjpe_mm"] < scores["mean_pose_mm"] / 2


def test_true_pixels_and_depths_score_no_error(humaneva_root):
    batch, phase = (
        next(iter(HumanEvaDataModule(root=humaneva_root).test_dataloader())),
        TriPoseTraining(SMALL, None, "random"),
    )
    with patch.object(phase.network, "locate", return_value=(batch.joints_uvd, None)):
        torch.testing.assert_close(phase.validation_step(batch)[..., 2:], batch.joints_xyz_mm, atol=0.05, rtol=0)


def test_the_student_shares_the_teachers_trunk(teacher):
    student, taught = TriPoseTraining(weights=teacher).network.state_dict(), read_stored(teacher).tensors
    assert {name for name in taught if not torch.equal(taught[name], student[name])} == {"head.weight", "head.bias"}


@pytest.mark.parametrize(("cameras", "tolerance"), [("known", 1e-4), ("estimated", 0.12)])
def test_true_detections_give_the_true_joints_and_a_wrong_one_is_dropped(humaneva_root, teacher, cameras, tolerance):
    assert label_with_a_perfect_teacher(humaneva_root, teacher, "labels", cameras)["test/kept"] == pytest.approx(
        100 * 359 / 360
    )
    assert (~read_pseudo_labels(Path("labels")).kept).nonzero().tolist() == [[1, 7]]
    weak, true = (HumanEvaDataModule(labels, root=humaneva_root).bodies("train") for labels in ("labels", None))
    for ours, theirs in zip(weak, true, strict=True):
        kept = ours.labelled
        assert ours.view.photo == theirs.view.photo
        np.testing.assert_allclose(ours.joints_uv[kept], theirs.joints_uv[kept], atol=0.1)
        np.testing.assert_allclose(ours.joints_xyz_mm[kept, 2], theirs.joints_xyz_mm[kept, 2], rtol=tolerance)


def test_weak_training_is_the_same_with_the_motion_capture_scrambled(humaneva_root, teacher):
    scrambled = Path(shutil.copytree(humaneva_root, "scrambled"))
    for path in [*scrambled.rglob("*.c3d"), *scrambled.rglob("*.mat")]:
        points = read_points(path)
        write_points(path, points.names, np.random.default_rng(0).permuted(points.positions))

    def trained(root, labels):
        torch.manual_seed(0)
        if labels:
            labelling = PseudoLabelling(teacher, lifting=Lifting(least_confidence=0, tolerance_px=1e6))
            quiet_trainer(default_root_dir=labels).test(labelling, HumanEvaTriplesDataModule(root=root), verbose=False)
        phase = TriPoseTraining(weights=teacher)
        quiet_trainer(max_steps=2).fit(phase, HumanEvaDataModule(labels, root=root, batch_size=4))
        return phase.network.head.weight

    assert torch.equal(trained(humaneva_root, "first"), trained(scrambled, "second"))
    assert not torch.equal(trained(humaneva_root, None), trained(scrambled, None))


def test_mistakes_are_named(humaneva_root, teacher):
    with pytest.raises(InputError, match="No joint was confident"):
        quiet_trainer().test(PseudoLabelling(teacher), HumanEvaTriplesDataModule(root=humaneva_root))
    with pytest.raises(InputError, match="no pseudo_labels"):
        HumanEvaDataModule("absent", root=humaneva_root).bodies("train")
    label_with_a_perfect_teacher(humaneva_root, teacher, "labels")
    with (
        patch.object(Download, "takes", return_value=Download(humaneva_root).takes()[:1]),
        pytest.raises(InputError, match="not training frames"),
    ):
        HumanEvaDataModule("labels", root=humaneva_root).bodies("train")


def test_with_no_camera_an_adult_gets_millimetres_back(humaneva_root):
    joints = next(iter(HumanEvaDataModule(root=humaneva_root).test_dataloader())).joints_xyz_mm
    joints = (joints - joints[:, :1]) * ADULT_BONES_MM / bones_of(joints).norm(dim=2).sum(1)[:, None, None]
    torch.testing.assert_close(about_the_pelvis(joints / torch.tensor([17, 17, 1]) + 40), joints, atol=0.1, rtol=0)
    assert about_the_pelvis(torch.zeros(1, 15, 3)).isfinite().all()
