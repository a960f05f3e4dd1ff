from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image

from datamodules import NYUDataModule, RenderedHandsDataModule
from handlab.errors import InputError
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.sampler import Synthesis
from handlab.methods.dsf.pretrain import DSFPretrain
from handlab.methods.dsf.translation import DSFTranslation, TranslationWeights, depth_consistency
from handlab.methods.dsf.translator import Generator, Translator, TranslatorArchitecture
from handlab.methods.optimisation import Optimisation
from handlab.nn.counting import parameter_count
from tests.helpers import TINY, quiet_trainer, whole_split

SMALL = TranslatorArchitecture(crop_size=32, width=4, blocks=1, corrects=True, critic_width=4, critic_halvings=2)
FEW_POSES = Synthesis(poses=64)


def test_the_papers_sizes():
    networks = Translator()
    assert parameter_count(networks.to_real) == pytest.approx(11.37e6, abs=0.005e6)
    assert networks.real_critic(torch.zeros(1, 128, 128)).shape == (1, 1, 14, 14)


def test_the_consistent_loss_frees_the_rim_and_holds_the_inside_and_the_outside():
    rendered = torch.ones(50, 16, 16)
    rendered[:, 4:12, 4:12] = 0

    def loss(rows, columns, value):
        translated = rendered.clone()
        translated[:, rows, columns] = value
        return depth_consistency(rendered, translated, Rng(0)).item()

    assert loss(3, slice(3, 13), 0) == loss(4, slice(4, 12), 1) == 0  # swollen by a pixel, or eaten
    assert loss(slice(4, 12), slice(4, 12), 0.2) == pytest.approx(0.2)
    assert loss(2, 8, 0.5) == pytest.approx(0.5 / (16**2 - 10**2))


def test_each_network_learns_only_from_its_own_side_of_the_game(nyu_root, monkeypatch):
    model, terms = DSFTranslation(SMALL, synthesis=FEW_POSES), {}
    monkeypatch.setattr(model, "total_loss", terms.update)
    model.training_step(whole_split(NYUDataModule(str(nyu_root)), "train"), 0)

    def taught(name):
        model.zero_grad()
        terms[name].backward(retain_graph=True)
        return {name for name, part in model.network.named_children() if next(part.parameters()).grad is not None}

    assert taught("adversarial") == taught("cycle") == taught("identity") == {"to_real", "to_rendered"}
    assert taught("consistency") == {"to_real"}
    assert taught("critics") == {"real_critic", "rendered_critic"}


def test_it_learns_and_the_consistent_loss_keeps_depth_in_place(nyu_root):
    def shift_mm(consistency):
        torch.manual_seed(0)
        losses = TranslationWeights(cycle=1, identity=0, consistency=consistency)
        model = DSFTranslation(SMALL, synthesis=FEW_POSES, losses=losses, optimisation=Optimisation(3e-3, momentum=0.5))
        data, trainer = NYUDataModule(str(nyu_root), batch_size=4, test_views=1), quiet_trainer(max_steps=60)
        trainer.fit(model, data)
        return trainer.test(model, data, verbose=False)[0]["test/depth_shift_mm"]

    assert shift_mm(10) < 0.5 * shift_mm(0)
    assert Image.open("translation.png").size[0] == 1024


@pytest.mark.parametrize("term", ["semantic", "task"])
def test_the_baselines_terms_train_the_translator_and_leave_the_task_network_alone(nyu_root, tiny_weights, term):
    with pytest.raises(InputError, match=r"--model\.task"):
        DSFTranslation(SMALL, losses=TranslationWeights(**{term: 1}))
    model = DSFTranslation(SMALL, synthesis=FEW_POSES, losses=TranslationWeights(**{term: 1}), task=str(tiny_weights))
    before = {name: tensor.clone() for name, tensor in model.task.state_dict().items()}
    trainer = quiet_trainer(max_steps=2)
    trainer.fit(model, NYUDataModule(str(nyu_root), batch_size=2))
    assert trainer.callback_metrics[f"train/{term}"] > 0
    torch.testing.assert_close(model.task.state_dict(), before, atol=0, rtol=0)


def test_pretraining_sees_translated_crops_and_the_translator_stays_frozen():
    networks = Translator(replace(SMALL, corrects=False))
    networks.stored().write(Path("translator.safetensors"))
    model, shown = DSFPretrain(TINY, synthesis=FEW_POSES, translator="translator.safetensors"), []
    model.network.register_forward_pre_hook(lambda _, inputs: shown.append(inputs))
    quiet_trainer(max_steps=2, limit_val_batches=0).fit(model, RenderedHandsDataModule(2))
    crop, _, translated = shown[-1]
    torch.testing.assert_close(translated, networks.to_real(crop))
    with pytest.raises(InputError, match="same crop_size"):
        DSFPretrain(replace(TINY, crop_size=64), translator="translator.safetensors")


def test_a_generator_treats_each_crop_as_instance_normalisation_does():
    generator, crops = Generator(TranslatorArchitecture(32, width=4, blocks=1)), torch.rand(3, 32, 32)
    ours = generator(crops)
    for layer in generator.modules():
        if isinstance(layer, torch.nn.InstanceNorm2d):
            layer.__class__ = torch.nn.InstanceNorm2d
    torch.testing.assert_close(ours, generator(crops), atol=1e-4, rtol=0)
