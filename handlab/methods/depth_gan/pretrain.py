"""The depth GAN's first phase: the generator learns to draw poses, and then the critic to tell its images."""

from torch import Tensor

from handlab.batches import DepthBatch
from handlab.geometry.precision import full_precision
from handlab.methods.augmentation import CropAugmentation, plain_crops
from handlab.methods.depth_gan.losses import reconstruction
from handlab.methods.depth_gan.network import GANArchitecture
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
from handlab.metrics import FrameMeans


class GeneratorPretrain(DepthGANPhase):
    """Trains the generator on the reconstruction loss alone. ResNet-Hand stays as it was.

    Args:
        critic_share: The share of the run, at its end, in which the generator rests and the critic learns.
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
        critic_share: float = 1 / 6,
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
        self.critic_share, self.drawing_scores = critic_share, FrameMeans("reconstruction")

    def on_train_start(self) -> None:
        self.network.look = "smooth"

    def training_step(self, batch: DepthBatch, batch_index: int) -> None:
        rng, generator = self.step_rng(batch_index), self.network.generator
        crop, window, joints_xyz = self.labelled_crops(batch, rng)
        generator.note_placement(joints_xyz, window, rng.share)
        if self.iteration < (1 - self.critic_share) * self.iterations:
            terms = {"reconstruction": reconstruction(generator(joints_xyz, rng), crop)}
            self.descend(self.total_loss(terms), GENERATOR)
        else:
            terms = self.critic_terms(self.network.features(crop), joints_xyz, rng)
            self.descend(self.total_loss(terms, "critic_loss"), POSE, CRITIC)

    @full_precision
    def validation_step(self, batch: DepthBatch) -> dict[str, Tensor]:
        assert batch.joints_xyz_mm is not None
        crop, window = plain_crops(batch, self.network.crop_size, self.network.aimed)
        generated = self.network.generator(window.sensor_to_xyz(batch.joints_xyz_mm), self.step_rng(0))
        errors = [reconstruction(*pair) for pair in zip(generated, crop, strict=True)]
        self.drawing_scores.update(crop.new_tensor(errors), sample=batch.sample)
        return {}

    def finish_scores(self) -> dict[str, Tensor]:
        return self.drawing_scores.finish()
