"""The base of the depth GAN's two phases: the network, its three optimisers, and the picture of what it draws."""

from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from handlab.batches import DepthBatch
from handlab.errors import InputError
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.methods.augmentation import CropAugmentation, plain_crops
from handlab.methods.depth_gan.losses import verdict_error
from handlab.methods.depth_gan.network import DepthGAN, GANArchitecture, cleared
from handlab.methods.optimisation import Optimisation
from handlab.methods.supervised import SupervisedPhase
from handlab.methods.terms import Terms
from handlab.nn.freezing import statistics_held
from handlab.viz.crops import crop_row, labelled_rows
from handlab.viz.keypoints import Picture

POSE, GENERATOR, CRITIC = range(3)  # the optimisers
AUGMENTATION = CropAugmentation(scale=0.1, mode="all")
POSE_SCHEDULE = Optimisation(3e-4, weight_decay=0, drop_at=1)
GENERATOR_SCHEDULE = Optimisation(5e-4, weight_decay=0, drop_at=1, momentum=0.5)
CRITIC_SCHEDULE = Optimisation(3e-4, weight_decay=0, optimiser="sgd", drop_at=1, momentum=0)


class DepthGANPhase(SupervisedPhase):
    """A depth GAN in training. On its own it scores ResNet-Hand.

    Args:
        network: Sizes of a new network; the paper's by default.
        weights: Start from this weights file, checkpoint or run folder. It fixes sizes and joints.
        augmentation: How the crops and their poses vary.
        optimisation: For the stem and ResNet-Hand.
        generator_optimisation: For the generator.
        critic_optimisation: For the real-or-fake head.
        beside: Weights of another depth GAN, whose images are pictured beside this one's.
    """

    kind = DepthGAN
    network: DepthGAN

    def __init__(
        self,
        network: GANArchitecture | None = None,
        weights: str | None = None,
        augmentation: CropAugmentation = AUGMENTATION,
        optimisation: Optimisation = POSE_SCHEDULE,
        generator_optimisation: Optimisation = GENERATOR_SCHEDULE,
        critic_optimisation: Optimisation = CRITIC_SCHEDULE,
        beside: str | None = None,
    ) -> None:
        super().__init__(vars(network) if network else None, weights, augmentation, optimisation)
        self.automatic_optimization, self.beside = False, beside
        self.generator_optimisation, self.critic_optimisation = generator_optimisation, critic_optimisation

    def on_fit_start(self) -> None:
        if getattr(self.trainer.datamodule, "has_gaps", False):  # type: ignore[attr-defined]
            raise InputError("The depth GAN draws whole hands, so it needs every joint of every labelled frame.")

    def configure_optimizers(self) -> OptimizerLRScheduler:
        network = self.network
        parts = (
            (self.optimisation, nn.ModuleList([network.stem, network.regressor])),
            (self.generator_optimisation, network.generator),
            (self.critic_optimisation, network.critic),
        )
        return [settings.build(part.parameters(), self.iterations, self.has_bfloat16) for settings, part in parts]

    def descend(self, loss: Tensor, *which: int) -> None:
        """One step of each of these optimisers."""
        optimisers: Any = self.optimizers()
        self.network.zero_grad()
        self.manual_backward(loss)
        for index in which:
            optimisers[index].step()

    def on_train_batch_end(self, *_: Any) -> None:
        schedulers: Any = self.lr_schedulers()
        for scheduler in schedulers:
            scheduler.step()

    def critic_terms(self, real_features: Tensor, joints_xyz: Tensor, rng: Rng) -> Terms:
        """Generated images pass apart from real ones, and leave the running statistics to those, as a test has."""
        network = self.network
        with torch.no_grad():
            generated = cleared(network.generator(joints_xyz, rng))
        with statistics_held(network):
            fake = network.critic(network.features(generated), joints_xyz)
        real = network.critic(real_features, joints_xyz)
        return {"critic_real": verdict_error(real, True), "critic_fake": verdict_error(fake, False)}

    @torch.no_grad()
    @full_precision
    def pictures(self, batch: DepthBatch) -> dict[str, Picture]:
        others = [DepthGAN.load(self.beside).to(self.device).eval()] if self.beside else []
        drawers = [n for n in (*others, self.network) if n.look != "untrained" and n.skeleton == batch.skeleton]
        if not drawers or batch.joints_xyz_mm is None:
            return {}
        crop, window = plain_crops(batch, self.network.crop_size, self.network.aimed)
        joints_xyz, rows = window.sensor_to_xyz(batch.joints_xyz_mm), {"real": crop_row(crop)}
        for network in drawers:
            label = f"{network.look}, as trained here" if network.look in rows else network.look
            rows[label] = crop_row(cleared(network.generator(joints_xyz, Rng(0, device=self.device))))
        return {"Test frames, and what the generator draws from their joints.": labelled_rows(rows)}
