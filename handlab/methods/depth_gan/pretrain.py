"""The depth GAN's first phase: the generator learns to draw poses, and then the critic to tell its images."""

from typing import Any

from torch import Tensor

from handlab.batches import DepthBatch
from handlab.geometry.precision import full_precision
from handlab.methods.augmentation import plain_crops
from handlab.methods.depth_gan.losses import reconstruction
from handlab.methods.depth_gan.phase import CRITIC, GENERATOR, POSE, DepthGANPhase
from handlab.metrics import FrameMeans


class GeneratorPretrain(DepthGANPhase):
    """Trains the generator on the reconstruction loss alone. ResNet-Hand stays as it was.

    Args:
        critic_share: The share of the run, at its end, in which the generator rests and the critic learns.
    """

    def __init__(self, critic_share: float = 1 / 6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.critic_share, self.drawing_scores = critic_share, FrameMeans("reconstruction")

    def on_train_start(self) -> None:
        self.network.look = "smooth"

    def training_step(self, batch: DepthBatch, batch_index: int) -> None:
        draws, generator = self.step_draws(batch_index), self.network.generator
        crop, window, joints_xyz = self.labelled_crops(batch, draws)
        generator.note_placement(joints_xyz, window, draws.share)
        if self.iteration < (1 - self.critic_share) * self.iterations:
            terms = {"reconstruction": reconstruction(generator(joints_xyz, draws), crop)}
            self.descend(self.total_loss(terms), GENERATOR)
        else:
            terms = self.critic_terms(self.network.features(crop), joints_xyz, draws)
            self.descend(self.total_loss(terms, "critic_loss"), POSE, CRITIC)

    @full_precision
    def validation_step(self, batch: DepthBatch) -> dict[str, Tensor]:
        assert batch.joints_xyz_mm is not None
        crop, window = plain_crops(batch, self.network.crop_size, self.network.aimed)
        generated = self.network.generator(window.sensor_to_xyz(batch.joints_xyz_mm), self.step_draws(0))
        errors = [reconstruction(*pair) for pair in zip(generated, crop, strict=True)]
        self.drawing_scores.update(crop.new_tensor(errors), sample=batch.sample)
        return {}

    def finish_scores(self) -> dict[str, Tensor]:
        return self.drawing_scores.finish()
