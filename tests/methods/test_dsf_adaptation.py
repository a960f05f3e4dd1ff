"""The phases that learn from unlabelled frames."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import seed_everything
from scipy.io import savemat

from datamodules import NYUDataModule
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.sampler import Synthesis
from handlab.methods.dsf.alignment import FeatureAlignment
from handlab.methods.dsf.finetune import DSFFinetune
from handlab.methods.dsf.self_supervision import SelfSupervision
from handlab.methods.dsf.self_training import SelfTraining
from handlab.methods.dsf.translation import DSFTranslation
from handlab.methods.dsf.translator import TranslatorArchitecture
from handlab.methods.optimisation import Optimisation
from tests.helpers import quiet_trainer, whole_split

FEW_POSES = Synthesis(poses=64)
PHASES = {
    "finetune": lambda weights: DSFFinetune(SelfSupervision(points=256), weights=weights, synthesis=FEW_POSES),
    "translation": lambda _: DSFTranslation(TranslatorArchitecture(32, width=2, blocks=1), synthesis=FEW_POSES),
    "alignment": lambda weights: FeatureAlignment(least_accuracy=0, weights=weights, synthesis=FEW_POSES),
    "self-training": lambda weights: SelfTraining(weights=weights, synthesis=FEW_POSES),
}


@pytest.fixture(scope="module")
def corrupt_root(nyu_root, tmp_path_factory):
    root = Path(shutil.copytree(nyu_root, tmp_path_factory.mktemp("corrupt") / "nyu"))
    savemat(root / "train/joint_data.mat", {"joint_xyz": np.random.default_rng(0).normal(0, 300, (3, 12, 36, 3))})
    return root


@pytest.mark.parametrize("phase", PHASES)
def test_corrupting_the_labels_changes_nothing(phase, nyu_root, corrupt_root, tiny_weights):
    def trained(root):
        seed_everything(0, verbose=False)
        model = PHASES[phase](str(tiny_weights))
        start = next(model.network.parameters()).clone()
        quiet_trainer(max_steps=3).fit(model, NYUDataModule(str(root), batch_size=4))
        assert not torch.equal(next(model.network.parameters()), start)
        return model.network.state_dict()

    torch.testing.assert_close(trained(corrupt_root), trained(nyu_root), atol=0, rtol=0)


def test_alignment_waits_for_a_critic_that_has_learnt(nyu_root, tiny_weights):
    optimisation = Optimisation(3e-3, weight_decay=0)
    model = FeatureAlignment(1, weights=str(tiny_weights), synthesis=FEW_POSES, optimisation=optimisation)
    trainer = quiet_trainer(max_steps=15)
    trainer.fit(model, NYUDataModule(str(nyu_root), batch_size=6))
    assert trainer.callback_metrics["train/critic_accuracy"] > 0.9
    torch.testing.assert_close(list(model.network.parameters()), list(model.source.parameters()), atol=0, rtol=0)


def test_self_training_keeps_a_growing_share_of_labels_that_are_near_the_truth(nyu_root):
    model, data = SelfTraining((0.25, 0.75), weights="packaged", synthesis=FEW_POSES), NYUDataModule(str(nyu_root))
    model.trainer = quiet_trainer()
    model.relabel(data.in_order("train"), 0.25, Rng(0))
    labels = whole_split(data, "train").joints_xyz_mm
    errors = (torch.from_numpy(data.skeleton.from_hand21()) @ model.joints_xyz_mm - labels).norm(dim=-1)
    assert errors.mean() < 12
    assert model.kept.sum() == 12 * 21 // 4
    quiet_trainer(max_steps=2).fit(model, NYUDataModule(str(nyu_root), batch_size=2))
    assert model.kept.sum() == 12 * 21 * 3 // 4
