"""CPM, DPN and NSRM."""

import math
from dataclasses import replace
from unittest.mock import PropertyMock, patch

import pytest
import torch
from lightning import Callback
from lightning.pytorch.callbacks import EMAWeightAveraging

from datamodules import MPIIDataModule, PanopticDataModule
from handlab.errors import InputError
from handlab.methods.cpm.network import CPM, CPMArchitecture
from handlab.methods.cpm.training import CPMTraining
from handlab.methods.dpn.network import DPN, DPNArchitecture
from handlab.methods.dpn.training import DPNTraining
from handlab.methods.heatmaps.colour_network import Decoding
from handlab.methods.heatmaps.network import Maps
from handlab.methods.nsrm.network import NSRM, NSRMArchitecture
from handlab.methods.nsrm.training import NSRMTraining
from handlab.methods.optimisation import Optimisation
from handlab.methods.stored import read_stored
from handlab.nn.counting import multiply_accumulates, parameter_count
from tests.helpers import quiet_trainer

SMALL = {"crop_size": 32, "padding": 1.3, "backbone": "test_resnet", "trunk": "upsampled", "stride": 4, "depth": 1}
SMALL |= {"features": 24, "opening_width": 24, "width": 24, "stages": 2}
PHASES = {
    CPMTraining: CPMArchitecture(**SMALL),
    DPNTraining: DPNArchitecture(**SMALL),
    NSRMTraining: NSRMArchitecture(**SMALL),
}
IMPROVED = NSRMArchitecture(256, 2.2, "hrnet_w32", 4, "nhrnet", features=32, opening_width=128, width=32)


def new(kind, **settings):
    return kind(PHASES[kind], backbone_weights="random", **settings)


@pytest.fixture
def data(panoptic_root):
    data = PanopticDataModule(root=panoptic_root, batch_size=4)
    data.crop_size, data.padding = 32, 1.3
    del data.division.subjects["train"][4:]
    return data


@pytest.mark.parametrize(
    ("kind", "sizes", "parameters", "gmacs"),
    [
        (CPM, CPMArchitecture(), 36_799_806, 103.12),
        (DPN, DPNArchitecture(), 8_491_722, 16.72),
        (DPN, DPNArchitecture(stages=6, deformable=False), 9_764_026, 19.41),
        (DPN, DPNArchitecture(deformable=False), 7_791_504, 15.24),
        (NSRM, NSRMArchitecture(groups="g1"), 36_420_610, 102.3),
        (NSRM, NSRMArchitecture(), 36_613_396, 102.7),
        (NSRM, IMPROVED, 29_928_084, 15.9),
    ],
)
def test_the_papers_sizes(kind, sizes, parameters, gmacs):
    network = kind(sizes)
    assert parameter_count(network) == parameters
    assert multiply_accumulates(network, 1, sizes.crop_size, sizes.crop_size, 3) / 1e9 == pytest.approx(gmacs, abs=0.05)


@pytest.mark.parametrize("kind", PHASES)
def test_it_learns(kind, data):
    phase = new(kind, optimisation=Optimisation(4e-3, schedule="cosine"), decoding=Decoding(subpixel=True))
    quiet_trainer(max_epochs=120, limit_val_batches=0).fit(phase, data)
    phase.eval().validation_step(next(iter(data.train_dataloader())))
    assert phase.scores.compute()[-1] > 70


@pytest.mark.parametrize("kind", PHASES)
def test_where_an_unlabelled_joint_lies_changes_no_loss(kind, data):
    phase, batch = new(kind), next(iter(data.train_dataloader()))
    batch.labelled[:, 8], maps = False, phase.network(batch.pixels)

    def loss_after_moving(joint):
        moved = batch._replace(joints_uv=batch.joints_uv + 5 * (torch.arange(21) == joint)[:, None])
        return sum(phase.loss_terms(maps, moved).values())

    assert loss_after_moving(-1) == loss_after_moving(8) != loss_after_moving(4)


@pytest.mark.parametrize(("epoch", "factor"), [(0, 1), (18, 1), (19, 0.1), (79, 1e-4)])
def test_nsrms_terms_are_sums_over_stages_and_masks_whose_weights_decay(data, epoch, factor):
    phase, batch = new(NSRMTraining), next(iter(data.train_dataloader()))
    perfect = phase.network.codec.encode(batch.joints_uv)[:, None].expand(-1, 3, -1, -1, -1)
    with patch.object(NSRMTraining, "current_epoch", PropertyMock(return_value=epoch)):
        terms = phase.loss_terms(Maps(perfect + 0.5, torch.zeros(4, 3, 7, 8, 8)), batch)
    entropy = 3 * math.log(2) * factor
    assert terms == pytest.approx(
        {"keypoints": 3 * 21 / 4, "hand_mask": 0.1 * entropy, "part_masks": 0.02 * 6 * entropy}
    )


def test_flip_testing_makes_a_mirrored_crop_give_mirrored_keypoints():
    network, pixels = new(DPNTraining, decoding=Decoding(True, True)).network.eval(), 255 * torch.rand(2, 32, 32, 3)
    joints, mirrored = (network.locate(crop)[0] for crop in (pixels, pixels.flip(2)))
    torch.testing.assert_close(mirrored, torch.tensor([31, 0]) + torch.tensor([-1, 1]) * joints, atol=0.01, rtol=0)


def test_the_weights_that_validated_best_are_kept_even_if_averaged_and_resumed(data, tmp_path):
    scores, validated = iter([10.0, 30.0, 20.0]), []

    class Watch(Callback):
        def on_validation_batch_start(self, trainer, module, *_):
            validated.append(module.network.stages[0][-1].weight.clone())

    def fit(epochs, checkpoint=None):
        phase = new(CPMTraining)
        trainer = quiet_trainer(
            max_epochs=epochs, callbacks=[EMAWeightAveraging(decay=0.5), Watch()], default_root_dir=tmp_path
        )
        with patch.object(phase.scores, "compute", lambda: torch.full((5,), next(scores))):
            trainer.fit(phase, data, ckpt_path=checkpoint)
        trainer.save_checkpoint("last.ckpt")

    fit(2)
    fit(3, "last.ckpt")
    description, tensors = read_stored(tmp_path)
    assert description["history"]["checkpoint"] == "epoch 2, by validation pck_0.10"
    assert [torch.equal(tensors["stages.0.2.weight"], weight) for weight in validated] == [False, True, False]


def test_the_data_cuts_crops_for_the_network_in_training(panoptic_root):
    data, phase = PanopticDataModule(root=panoptic_root, batch_size=2), new(CPMTraining)
    (trainer := quiet_trainer(max_steps=1, limit_val_batches=0)).fit(phase, data)
    assert (
        next(iter(trainer.train_dataloader)).pixels.shape[1] == phase.network.architecture.crop_size != data.crop_size
    )


def test_mistakes_are_named(mpii_root):
    with pytest.raises(InputError, match="joints hand21, and MPIIDataModule does not"):
        quiet_trainer(max_steps=1).fit(new(DPNTraining), MPIIDataModule(root=mpii_root))
    for changes, message in [
        ({"crop_size": 36}, "multiple of 32"),
        ({"stride": 32, "crop_size": 128}, "must be an earlier one"),
        ({"trunk": "vgg"}, "must be a VGG"),
        ({"stages": 0}, "stages must be above 0"),
    ]:
        with pytest.raises(InputError, match=message):
            DPN(replace(PHASES[DPNTraining], **changes))


def test_a_backbone_gets_its_own_normalisation_and_older_weights_keep_imagenets():
    sizes = DPNArchitecture(64, backbone="tf_efficientnet_lite0", stages=1)
    stored, grey = DPN(sizes).stored(), torch.full((1, 1, 1, 3), 127.5)
    assert not DPN.from_stored(stored).normalised(grey).any()
    del stored.description["statistics"]
    expected = [(0.5 - 0.485) / 0.229, (0.5 - 0.456) / 0.224, (0.5 - 0.406) / 0.225]
    assert DPN.from_stored(stored).normalised(grey).flatten().tolist() == pytest.approx(expected, abs=1e-5)
