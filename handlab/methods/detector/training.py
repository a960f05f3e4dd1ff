"""The detector's one phase."""

from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.errors import InputError
from handlab.geometry.crops import foreground
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.hand import HandModel, open_hand
from handlab.hand.model.regions import Part
from handlab.hand.model.shapes import with_wider_shapes
from handlab.hand.synthesis.scenes import Scenes, SceneSampler, Staging
from handlab.methods.base import Phase
from handlab.methods.detector.looks import PROPOSALS, Look, frame_of, places_to_look
from handlab.methods.detector.network import DetectorArchitecture, DetectorNetwork, Segmentation, propose
from handlab.methods.detector.targets import CENTRED_MM, Subject, heat_targets, subject_at
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import masked_mean, weighted
from handlab.metrics.per_frame import FrameRatios

_HELD_OUT_SEED = 0
_USUAL_DISTANCE_MM = 600.0


class _Answers(NamedTuple):
    """For B frames, and for two crops of each: all the first ones, then all the second."""

    scenes: Scenes
    frame: Look
    heat: Tensor
    crop: Tensor
    subject: Subject
    segmentation: Segmentation


class DetectorTraining(Phase):
    """Trains the detector on scenes that it renders. Its data is `RenderedHandsDataModule`.

    The network that reads crops is shown the hands, and the other network's own false proposals.

    Args:
        network: Sizes of a new network.
        weights: Start from this weights file, checkpoint or run folder. It fixes the sizes.
        staging: How the scenes vary.
        heat: Weight of the loss on the proposals' heat.
        presence: Weight of the loss on whether a crop has a hand.
        side: Weight of the loss on its side.
        parts: Weight of the loss on each pixel's part.
        optimisation: Learning rate and schedule.
    """

    network: DetectorNetwork

    def __init__(
        self,
        network: DetectorArchitecture | None = None,
        weights: str | None = None,
        staging: Staging = Staging(),
        heat: float = 200.0,
        presence: float = 1.5,
        side: float = 0.5,
        parts: float = 2.0,
        optimisation: Optimisation = Optimisation(),
    ) -> None:
        super().__init__(optimisation)
        self.network = DetectorNetwork(network) if weights is None else DetectorNetwork.load(weights, network)
        self.hand, self.staging = HandModel(with_wider_shapes(open_hand())), staging
        self.heat, self.presence, self.side, self.parts = heat, presence, side, parts
        self.scores = FrameRatios("proposed", "accepted", "false_accepted", "side_right", "mask_iou")

    @cached_property
    def scenes(self) -> SceneSampler:
        """Built on first use, when the hand is on its device."""
        return SceneSampler(self.hand, self.staging)

    def _answers(self, count: int, rng: Rng) -> _Answers:
        scenes, network, size = self.scenes(count, rng), self.network, self.network.architecture.crop_size
        frame = frame_of(scenes, network.architecture.focal, rng)
        heat, crops, subjects = network.heat(frame.depth_mm), [], []
        for places in places_to_look(scenes, frame, heat, rng):
            window = network.window(places)
            depth_mm, labels = scenes.render(window.intrinsics(size), (size, size), rng, window.rotation)
            crops.append(window.normalise(depth_mm))
            subjects.append(subject_at(scenes, places, depth_mm, labels, window.intrinsics(size)))
        crop, subject = torch.cat(crops), Subject(*map(torch.cat, zip(*subjects, strict=True)))
        return _Answers(scenes, frame, heat, crop, subject, network.segment(crop))

    def training_step(self, batch: Tensor, batch_index: int) -> Tensor:
        if not isinstance(batch, Tensor):
            raise InputError("DetectorTraining trains on rendered scenes: set --data to RenderedHandsDataModule.")
        scenes, frame, heat, crop, subject, said = self._answers(len(batch), self.step_rng(batch_index))
        is_decided, on_subject = (
            subject.is_there | subject.is_absent,
            foreground(crop) & subject.is_there[:, None, None],
        )
        terms = weighted(
            heat=(self.heat, lambda: _heat_loss(heat, frame.depth_mm, *heat_targets(scenes, *frame))),
            presence=(self.presence, lambda: masked_mean(_cross_entropy(said.presence, subject.is_there), is_decided)),
            side=(self.side, lambda: masked_mean(_cross_entropy(said.left, subject.is_left), subject.is_there)),
            parts=(self.parts, lambda: masked_mean(_parts_loss(said.parts, subject.parts), on_subject)),
        )
        return self.total_loss(terms)

    @full_precision
    def validation_step(self, batch: Tensor) -> None:
        """Each held-out scene is the same for its number, whatever else is in the batch."""
        for number in batch.split(1):
            scenes, frame, heat, crop, subject, said = self._answers(
                1, Rng(_HELD_OUT_SEED, int(number), device=self.device)
            )
            proposals, (target, counts) = (
                propose(heat, frame.depth_mm, frame.intrinsics, PROPOSALS),
                heat_targets(scenes, *frame),
            )
            is_plain = torch.isin(
                torch.arange(scenes.centres.shape[1], device=self.device),
                frame.labels[counts & (target == 1)] // len(Part),
            )
            is_proposed = torch.cdist(scenes.centres, proposals.points_xyz_mm)[0].amin(1) < CENTRED_MM
            ours = said.hand & foreground(crop)
            true, there, absent = (subject.parts >= Part.PALM) & foreground(crop), subject.is_there, subject.is_absent
            iou = (ours & true).sum((1, 2)) / (ours | true).sum((1, 2)).clamp_min(1)
            is_accepted, is_sided = said.presence > 0, (said.left > 0) == subject.is_left
            shares = (
                (is_proposed, is_plain),
                (is_accepted, there),
                (is_accepted, absent),
                (is_sided, there),
                (iou, there),
            )
            self.scores.update(*((values[None], among[None]) for values, among in shares), sample=number)

    def finish_scores(self) -> dict[str, Tensor]:
        return self.scores.finish()


def _cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, truth.to(logits.dtype), reduction="none")


def _heat_loss(logits: Tensor, depth_mm: Tensor, target: Tensor, counts: Tensor) -> Tensor:
    """The quality focal loss (Li et al., 2020), by area, so that a far hand counts as much as a near one."""
    area = (depth_mm / _USUAL_DISTANCE_MM).square().clamp_max(6)
    return (_cross_entropy(logits, target) * (logits.sigmoid() - target).square() * (area * counts)).mean()


def _parts_loss(logits: Tensor, parts: Tensor) -> Tensor:
    """Telling the hand from the rest counts twice. Its parts are there to teach the network what a hand is."""
    shares = logits.log_softmax(1)
    in_hand = shares[:, Part.PALM :].exp().sum(1).clamp_min(1e-8).log()
    exact = shares.gather(1, parts[:, None])[:, 0]
    return -(exact + in_hand.where(parts >= Part.PALM, exact)) / 2
