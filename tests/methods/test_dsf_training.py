from dataclasses import replace
from pathlib import Path

import pytest
import torch

from datamodules import NYUDataModule, RenderedHandsDataModule
from handlab.errors import DivergedError, InputError
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.sampler import Synthesis
from handlab.methods.augmentation import CropAugmentation
from handlab.methods.dsf.finetune import DSFFinetune
from handlab.methods.dsf.losses import SupervisedWeights
from handlab.methods.dsf.pretrain import DSFPretrain
from handlab.methods.dsf.self_supervision import SelfSupervision
from handlab.methods.optimisation import Optimisation
from tests.helpers import TINY, quiet_trainer

FEW_POSES = Synthesis(poses=64, view=0)


def finetuning(weights, **options):
    return DSFFinetune(SelfSupervision(points=256), weights=str(weights), synthesis=FEW_POSES, **options)


@pytest.mark.parametrize("guided", [False, True])
def test_pretraining_teaches_both_branches(guided):
    model = DSFPretrain(
        replace(TINY, guided=guided),
        synthesis=FEW_POSES,
        supervised=SupervisedWeights(pixel=30, shape=0.01),
        optimisation=Optimisation(lr=0.005, schedule="cosine"),  # at twice this, rounding decides if it diverges
    )
    data, trainer = RenderedHandsDataModule(8, 8 * 120, held_out=16), quiet_trainer(max_epochs=1)
    before = trainer.validate(model, data, verbose=False)[0]
    trainer.fit(model, data)
    for score in ("val/pwe_aje_mm", "val/mpe_aje_mm"):
        assert trainer.callback_metrics[score] < 0.5 * before[score]


def test_unlabelled_frames_alone_pull_a_misplaced_mesh_onto_the_hand(nyu_root):
    model = DSFFinetune(
        SelfSupervision(points=256, m2d=0.4, d2m=5, pd2m=5),
        augmentation=CropAugmentation(roll_degrees=0, shift_mm=0, scale=0),
        weights="packaged",
        synthesis=FEW_POSES,
        supervised=SupervisedWeights(pixel=0, joint=0, mesh=0),
        optimisation=Optimisation(lr=3e-4, schedule="cosine"),
    )
    model.network.stages[0].parameter_head.output.bias.data[-2] += 0.6  # about 7 mm towards the back of the hand
    frames = NYUDataModule(str(nyu_root), batch_size=12).train_dataloader()
    trainer = quiet_trainer(max_steps=40, limit_val_batches=1)
    before = trainer.validate(model, frames, verbose=False)[0]["val/fit_mm"]
    trainer.fit(model, frames)
    assert 0 < trainer.callback_metrics["train/m2p_accepted"] <= 1
    assert trainer.validate(model, frames, verbose=False)[0]["val/fit_mm"] < 0.6 * before


def test_two_stages_train_in_both_phases_and_log_every_term(nyu_root):
    pretraining = DSFPretrain(replace(TINY, stages=2), synthesis=FEW_POSES)
    quiet_trainer(max_steps=1, default_root_dir="first").fit(pretraining, RenderedHandsDataModule(2))
    trainer = quiet_trainer(max_steps=1, precision="bf16-mixed")
    trainer.fit(finetuning("first"), NYUDataModule(str(nyu_root), batch_size=2))
    terms = "pixel joint mesh p2m m2d d2m pd2m m2p collision rendered_collision distil_pixel distil_joint distil_mesh"
    assert set(trainer.callback_metrics) == {f"train/{name}" for name in (*terms.split(), "loss", "m2p_accepted")}


def test_a_loss_that_is_not_finite_is_named_even_between_logging_steps():
    model = DSFPretrain(TINY, synthesis=FEW_POSES, supervised=SupervisedWeights(joint=float("inf")))
    with pytest.raises(DivergedError, match="the loss term joint is not finite"):
        quiet_trainer(max_steps=3, log_every_n_steps=50).fit(model, RenderedHandsDataModule(2))
    assert not Path("weights.safetensors").exists()


def test_finetuning_from_nothing_is_refused(nyu_root):
    with pytest.raises(InputError, match=r"--model\.weights"):
        quiet_trainer(max_steps=1).fit(DSFFinetune(network=TINY), NYUDataModule(str(nyu_root)))


def test_weights_and_another_architecture_are_refused(tiny_weights):
    with pytest.raises(InputError, match="another architecture"):
        DSFPretrain(replace(TINY, stages=2), weights=str(tiny_weights))


@pytest.mark.parametrize(("mode", "changes"), [("one", {0, 1}), ("all", {3})])
def test_augmentation_modes(mode, changes):
    centres, cubes = torch.tensor([[0.0, 0, 700]]).expand(64, 3), torch.full((64,), 250.0)
    window = CropAugmentation(mode=mode).window(centres, cubes, False, Rng(0))
    changed = torch.stack([window.rotation[:, 0, 1] != 0, window.centre_xyz_mm[:, 0] != 0, window.cube_mm != 250])
    assert set(changed.sum(0).tolist()) == changes


def test_the_papers_rate_drops_after_ten_of_fifteen_epochs():
    assert [Optimisation().factor(step, 1500) for step in (0, 999, 1000, 1499)] == [1, 1, 0.1, 0.1]


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_muon_uses_bfloat16_only_where_the_hardware_has_it(has_bfloat16):
    weight = torch.nn.Parameter(torch.randn(16, 16))
    weight.grad = torch.randn(16, 16)
    optimiser = Optimisation(optimiser="muon").build([weight], 1, has_bfloat16)["optimizer"]
    types = set()

    class Spy(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, _, arguments=(), options=None):
            types.update(argument.dtype for argument in arguments if isinstance(argument, torch.Tensor))
            return function(*arguments, **options or {})

    with Spy():
        optimiser.step()
    assert (torch.bfloat16 in types) == has_bfloat16


@pytest.mark.parametrize("fixed", [False, True])
def test_fixed_statistics_outlast_training_and_validation(tiny_weights, nyu_root, fixed):
    model = DSFFinetune(fixed_statistics=fixed, weights=str(tiny_weights), synthesis=Synthesis(poses=16))
    data = NYUDataModule(str(nyu_root), validation_frames=8, batch_size=4)
    quiet_trainer(max_epochs=2).fit(model, data)
    means = [buffer for name, buffer in model.network.named_buffers() if name.endswith("running_mean")]
    assert torch.cat(means).any() != fixed
