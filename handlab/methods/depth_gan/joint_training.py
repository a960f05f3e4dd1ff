"""The depth GAN's main phase: ResNet-Hand learns from real and generated images while the generator improves."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from handlab.batches import DepthBatch
from handlab.errors import InputError
from handlab.geometry.rng import Rng
from handlab.methods.augmentation import CropAugmentation
from handlab.methods.depth_gan.losses import (
    Appearance,
    StyleLoss,
    StyleTransfer,
    pose_error,
    reconstruction,
    verdict_error,
)
from handlab.methods.depth_gan.network import GANArchitecture, cleared
from handlab.methods.depth_gan.phase import (
    AUGMENTATION,
    CRITIC,
    CRITIC_SCHEDULE,
    GENERATOR,
    GENERATOR_SCHEDULE,
    POSE,
    POSE_SCHEDULE,
    DepthGANPhase,
)
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import Terms, weighted
from handlab.nn.freezing import held, statistics_held


class JointTraining(DepthGANPhase):
    """Each batch gives ResNet-Hand one update, whichever row of the paper's Table 4 this is.

    Args:
        gan: Without it, ResNet-Hand learns from the real images alone.
        style: Add the style-transfer losses to the generator's.
        style_transfer: Their weights and their feature network.
        adversarial: Weight of fooling the critic.
        reconstruction: Weight of matching the real image.
        synthetic: Weight of the pose loss on generated images, beside the real ones' 1.
        synthetic_rise: When that weight leaves 0 and when it is full, as shares of the run.
        generator_steps: For each batch.
        network: Sizes of a new network; the paper's by default.
        weights: Start from this weights file, checkpoint or run folder. It fixes sizes and joints.
        augmentation: How the crops and their poses vary.
        optimisation: For the stem and ResNet-Hand.
        generator_optimisation: For the generator.
        critic_optimisation: For the real-or-fake head.
        beside: Weights of another depth GAN, whose images are pictured beside this one's.
    """

    def __init__(
        self,
        gan: bool = True,
        style: bool = True,
        style_transfer: StyleTransfer = StyleTransfer(),
        adversarial: float = 1.0,
        reconstruction: float = 1.0,
        synthetic: float = 1.0,
        synthetic_rise: tuple[float, float] = (0.05, 0.15),
        generator_steps: int = 2,
        network: GANArchitecture | None = None,
        weights: str | None = None,
        augmentation: CropAugmentation = AUGMENTATION,
        optimisation: Optimisation = POSE_SCHEDULE,
        generator_optimisation: Optimisation = GENERATOR_SCHEDULE,
        critic_optimisation: Optimisation = CRITIC_SCHEDULE,
        beside: str | None = None,
    ) -> None:
        super().__init__(
            network, weights, augmentation, optimisation, generator_optimisation, critic_optimisation, beside
        )
        if not 0 <= synthetic_rise[0] < synthetic_rise[1]:
            raise InputError("synthetic_rise goes from an earlier share of the run to a later one.")
        self.gan, self.generator_steps = gan, generator_steps
        self.adversarial, self.reconstruction = adversarial, reconstruction
        self.synthetic, self.synthetic_rise = synthetic, synthetic_rise
        self.style_loss = StyleLoss(style_transfer) if gan and style else None

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        if settings.get("gan", True) and settings.get("style", True):
            StyleLoss(StyleTransfer(**settings.get("style_transfer", {})))

    def on_train_start(self) -> None:
        if self.gan:
            self.network.look = "smooth" if self.style_loss is None else "styled"

    def training_step(self, batch: DepthBatch, batch_index: int) -> None:
        rng, network = self.step_rng(batch_index), self.network
        crop, window, joints_xyz = self.labelled_crops(batch, rng)
        features = network.features(crop)
        terms = {"pose": pose_error(network.regressor(features), joints_xyz)}
        if not self.gan:
            self.descend(self.total_loss(terms), POSE)
            return

        terms |= self.critic_terms(features, joints_xyz, rng) | self._synthetic_terms(batch, rng)
        self.descend(self.total_loss(terms), POSE, CRITIC)
        network.generator.note_placement(joints_xyz, window, rng.share)
        wanted = None if self.style_loss is None else self.style_loss.wanted(crop, rng.share)
        for _ in range(self.generator_steps):
            terms = self._generator_terms(crop, joints_xyz, wanted, rng)
            self.descend(self.total_loss(terms, "generator_loss"), GENERATOR)

    def _synthetic_terms(self, batch: DepthBatch, rng: Rng) -> Terms:
        """The batch's poses, augmented afresh, with the images that the generator draws of them."""
        start, full = self.synthetic_rise
        weight = self.synthetic * min(max((self.iteration / self.iterations - start) / (full - start), 0), 1)
        network = self.network

        def error() -> Tensor:
            assert batch.joints_xyz_mm is not None
            window = self.augmentation.window(batch.centre_xyz_mm, batch.cube_mm, network.aimed, rng)
            joints_xyz = window.sensor_to_xyz(batch.joints_xyz_mm)
            with statistics_held(network):
                with torch.no_grad():
                    generated = cleared(network.generator(joints_xyz, rng))
                return pose_error(network.locate(generated, window), joints_xyz)

        return weighted(synthetic_pose=(weight, error))

    def _generator_terms(self, real: Tensor, joints_xyz: Tensor, wanted: Appearance | None, rng: Rng) -> Terms:
        network = self.network
        generated = network.generator(joints_xyz, rng)

        def fooling() -> Tensor:
            with held(network.stem, network.critic), statistics_held(network):
                return verdict_error(network.critic(network.features(cleared(generated)), joints_xyz), True)

        terms = weighted(
            adversarial=(self.adversarial, fooling),
            reconstruction=(self.reconstruction, lambda: reconstruction(generated, real)),
        )
        if self.style_loss is not None:
            terms |= self.style_loss(generated, real, wanted)
        if self.is_logging_step:  # the paper's weights suit a normalisation that it does not state
            for name, term in terms.items():
                (pull,) = torch.autograd.grad(term, generated, retain_graph=True)
                self.log(f"train/{name}_gradient", pull.norm())
        return terms
