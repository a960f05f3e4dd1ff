from dataclasses import replace

import pytest
import timm
import torch

from datamodules import NYUDataModule
from handlab.errors import InputError
from handlab.geometry.rng import Rng
from handlab.methods.augmentation import CropAugmentation
from handlab.methods.depth_gan.joint_training import JointTraining
from handlab.methods.depth_gan.losses import StyleLoss, StyleTransfer, _gram, reconstruction, total_variation
from handlab.methods.depth_gan.network import DepthGAN, GANArchitecture, Generator, cleared
from handlab.methods.depth_gan.pretrain import GeneratorPretrain
from handlab.methods.optimisation import Optimisation
from handlab.nn.counting import parameter_count
from handlab.skeletons import NYU14
from tests.helpers import quiet_trainer, whole_split

SMALL = GANArchitecture(crop_size=32, generator_width=16, stem_width=8, widths=(32, 32), blocks=1, hidden=64, dropout=0)
RANDOM_FEATURES = StyleTransfer(network="test_resnet", weights="random", style_layers=("act1",), content_layer="layer1")
STILL, QUICK = CropAugmentation(0, 0, 0), Optimisation(0.005, schedule="cosine")


@pytest.fixture
def data(nyu_root):
    return NYUDataModule(str(nyu_root), batch_size=12)


def test_the_sizes_of_the_papers_networks():
    network = DepthGAN(GANArchitecture(), NYU14, 300)
    millions = [parameter_count(part) / 1e6 for part in (network.generator, network.stem, network.regressor)]
    assert millions == pytest.approx([0.17, 0.01, 6.2], rel=0.03)


@pytest.mark.parametrize("changes", [{}, {"stem": "strided"}, {"conditional": False, "noise_size": 4}])
def test_each_reading_of_the_paper_runs(changes):
    network, joints = DepthGAN(GANArchitecture(blocks=1, **changes), NYU14, 300), torch.randn(2, 14, 3)
    crops = network.generator(joints, Rng(0))
    assert crops.shape == (2, 128, 128)
    assert network.locate(crops, None).shape == joints.shape
    assert network.critic(network.features(crops), joints).shape == (2,)
    assert torch.equal(crops, network.generator(joints, Rng(1))) == ("noise_size" not in changes)


def test_reconstruction_caps_each_pixel():
    assert reconstruction(torch.tensor([-1, 0.5, 0, 0]), torch.tensor([1.0, 0, 0, 0])) == (1 + 0.25) / 4


def test_total_variation_spares_the_outline():
    real = torch.tensor([[[0.0, 0, 1], [0, 0, 1]]])
    assert total_variation(real, real) == 0
    assert total_variation(real + torch.tensor([0.5, 0, 0]), real) == 0.25


def test_the_style_layers_are_vgg_19s_relus_and_the_rest_is_cut_off():
    loss = StyleLoss(StyleTransfer(weights="random"))
    crops = torch.rand(2, 32, 32)
    found = loss.appearance(crops)
    assert [gram.shape[1] for gram in found.grams] == [64, 128, 256, 512]
    assert found.content.shape == (2, 512, 4, 4)
    assert min(found.content.min(), *(gram.min() for gram in found.grams)) >= 0
    assert parameter_count(loss) < 6e6
    terms = loss(crops, crops, loss.wanted(crops))
    assert terms["content"] == 0 < terms["style"]


def test_feature_weights_come_from_a_file_or_fail_with_the_option(monkeypatch):
    source = timm.create_model("test_resnet")
    torch.save(source.state_dict(), "features.pth")
    loaded = StyleLoss(replace(RANDOM_FEATURES, weights="features.pth"))
    assert torch.equal(next(loaded.parameters()), next(source.parameters()))

    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    for changes, message in [
        ({"weights": "imagenet"}, r"Set --model\.style_transfer\.weights to a file"),
        ({"weights": "absent.pth"}, "neither imagenet, random nor a file"),
        ({"content_layer": "features.22"}, "has no layer features.22"),
        ({"network": "vgg91"}, "timm has no network"),
    ]:
        with pytest.raises(InputError, match=message):
            StyleLoss(replace(RANDOM_FEATURES, **changes))


def test_the_generator_learns_to_draw_and_then_the_critic_to_tell(data):
    model = GeneratorPretrain(0.1, network=SMALL, augmentation=STILL, generator_optimisation=QUICK)
    trainer = quiet_trainer(max_epochs=120)
    trainer.fit(model, data)
    assert trainer.validate(model, data.in_order("train"), verbose=False)[0]["val/reconstruction"] < 0.05
    assert model.network.generator.placement[3] == pytest.approx(whole_split(data, "train").centre_xyz_mm[:, 2].mean())


@pytest.mark.parametrize("gan", [False, True])
def test_resnet_hand_learns(data, gan):
    model = JointTraining(gan, False, generator_steps=1, network=SMALL, augmentation=STILL, optimisation=QUICK)
    trainer = quiet_trainer(max_epochs=70)
    trainer.fit(model, data)
    assert trainer.validate(model, data.in_order("train"), verbose=False)[0]["val/aje_mm"] < 18  # 55 at the start


def test_one_batch_gives_one_update_of_the_regressor_and_two_of_the_generator_and_only_real_statistics(data):
    model = JointTraining(style_transfer=RANDOM_FEATURES, network=SMALL, synthetic_rise=(0, 0.1))
    trainer = quiet_trainer(max_epochs=3)
    trainer.fit(model, data)
    assert [next(iter(optimiser.state.values()))["step"] for optimiser in trainer.optimizers[:2]] == [3, 6]
    for part in (model.network.stem, model.network.regressor, model.network.critic):
        assert {int(count) for name, count in part.named_buffers() if name.endswith("num_batches_tracked")} == {3}
    drawing = ["adversarial", "reconstruction", "content", "style", "variation"]
    names = [
        "pose",
        "synthetic_pose",
        "critic_real",
        "critic_fake",
        *drawing,
        *(f"{name}_gradient" for name in drawing),
    ]
    assert set(trainer.callback_metrics) == {f"train/{name}" for name in (*names, "loss", "generator_loss")}
    assert model.network.look == "styled"


def test_a_gram_matrix_and_its_gradient_equal_the_definition():
    features, pull = torch.randn(2, 3, 4, 5, requires_grad=True), torch.randn(2, 3, 3)
    ours, plain = _gram(features), features.flatten(2) @ features.flatten(2).mT / 60
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(gram, features, pull) for gram in (ours, plain)))


def test_a_nearly_background_pixel_is_cleared_for_the_critic_and_still_pulled_by_reconstruction():
    generator = Generator(GANArchitecture(16, generator_width=2), joints=1)
    torch.nn.init.constant_(generator.output.bias, 1.5)
    generated = generator(torch.randn(2, 1, 3), Rng(0))
    reconstruction(generated, torch.ones_like(generated)).backward()
    assert (cleared(generated) == 1).all()
    assert generator.output.bias.grad < 0
