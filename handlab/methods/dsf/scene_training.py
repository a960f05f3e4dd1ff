"""A phase of ours, not the paper's: DSF learns the hands that the detector cuts out of whole scenes."""

import math
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.constants import constant
from handlab.geometry.masks import isolated
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.hand import HandMesh
from handlab.hand.model.regions import Part
from handlab.hand.synthesis.banks import PROCEDURAL
from handlab.hand.synthesis.scenes import Scenes, SceneSampler, Staging
from handlab.methods.detector.looks import frame_of, misplaced, mistakes
from handlab.methods.detector.network import RANGE_MM, DetectorNetwork
from handlab.methods.detector.targets import subject_at
from handlab.methods.dsf import losses
from handlab.methods.dsf.classifier import Shown
from handlab.methods.dsf.losses import SupervisedWeights
from handlab.methods.dsf.phase import DSFPhase
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import masked_mean, summed, weighted
from handlab.methods.weight_files import PACKAGED
from handlab.metrics.per_frame import FrameRatios
from handlab.nn.freezing import fix_statistics, frozen

_PATCH_SIZE, _PATCH_CUBE_MM = 112, 320.0  # what stands in for the sensor's own pixels around a hand
_SHIFT_MM, _CUBE_CHANGE = 22.0, 0.12
_HELD_OUT_SEED, _HELD_OUT_A_MISTAKE = 0, 4


class _Crops(NamedTuple):
    """With the true mesh in xyz units, what each crop shows, and whether that is beyond doubt."""

    crop: Tensor
    window: CropWindow
    mesh: HandMesh
    shown: Tensor
    is_decided: Tensor


class DSFSceneTraining(DSFPhase):
    """Also gives the network a head that says whether a crop shows a right hand, a left hand or none.

    Its data is `RenderedHandsDataModule`. Batch normalisation keeps pre-training's statistics.

    Args:
        weights: Start from this weights file, checkpoint or run folder, or `packaged`.
        detector: Weights of the detector, which stays frozen.
        staging: How the scenes vary.
        mistaken: Share of the crops that are cut at the detector's hottest false proposal.
        mirrored: Share of the hands that are shown as left hands.
        true_masks: Share of the hands that are cut out by their true pixels, and not by the detector.
        uncut: Share that are not cut out at all, as in a benchmark's crops and an exported network's.
        supervised: Weights of the losses on right hands.
        classification: Weight of the loss on what a crop shows.
        optimisation: Learning rate and schedule.
    """

    trains_classifier = True

    def __init__(
        self,
        weights: str = PACKAGED,
        detector: str = PACKAGED,
        staging: Staging = Staging(empty=0, elsewhere=0),
        mistaken: float = 0.17,
        mirrored: float = 0.25,
        true_masks: float = 0.3,
        uncut: float = 0.07,
        supervised: SupervisedWeights = SupervisedWeights(),
        classification: float = 0.1,
        optimisation: Optimisation = Optimisation(),
    ) -> None:
        super().__init__(weights=weights, supervised=supervised, optimisation=optimisation)
        if not 0 < mirrored < 1:
            raise InputError(f"model.mirrored is a share between 0 and 1, not {mirrored}.")
        self.network.add_classifier()
        fix_statistics(self.network)
        self.detector_weights, self.staging, self.classification = detector, staging, classification
        self.mistaken, self.mirrored, self.true_masks, self.uncut = mistaken, mirrored, true_masks, uncut
        self.scene_scores = FrameRatios("scene_aje_mm", "accepted", "false_accepted", "side_right")

    @property
    def pose_source(self) -> str:
        return PROCEDURAL

    @cached_property
    def scenes(self) -> SceneSampler:
        return SceneSampler(self.network.hand, self.staging)

    @cached_property
    def detector(self) -> DetectorNetwork:
        """Not a submodule, so a run can be resumed with a later detector."""
        return frozen(DetectorNetwork.load(self.detector_weights)).to(self.device)

    def training_step(self, batch: Tensor, batch_index: int) -> Tensor:
        if not isinstance(batch, Tensor):
            raise InputError("DSFSceneTraining trains on rendered scenes: set --data to RenderedHandsDataModule.")
        mistaken = round(self.mistaken * len(batch))
        crop, window, mesh, shown, is_decided = self._crops(len(batch), mistaken, self.step_rng(batch_index))
        joints_uvd, has_pose = window.xyz_to_uvd(mesh.joints), is_decided & (shown == Shown.RIGHT)
        maps, estimates, terms = self.network.codec.encode(joints_uvd, crop), self.network(crop, window), []
        for estimate in estimates:
            # Where a crop shows no right hand the target is the answer itself, which teaches nothing.
            pairs = zip(
                (maps, joints_uvd, *mesh), (estimate.maps, estimate.joints_uvd, *estimate.hand.mesh), strict=True
            )
            its_maps, its_uvd, *its_mesh = (
                true.where(has_pose.view(-1, *[1] * (true.ndim - 1)), said.detach()) for true, said in pairs
            )
            terms.append(losses.supervised_terms(estimate, its_maps, HandMesh(*its_mesh), its_uvd, self.supervised))
            terms.append(losses.regularising_terms(estimate, self.supervised))
        # With the sides' shares added here, the head itself favours neither.
        prior = constant([0, math.log(2 - 2 * self.mirrored), math.log(2 * self.mirrored)], crop)
        errors = F.cross_entropy(self.network.classify(estimates[-1], window) + prior, shown, reduction="none")
        terms.append(weighted(classification=(self.classification, lambda: masked_mean(errors, is_decided))))
        return self.total_loss(summed(terms))

    @torch.no_grad()
    @full_precision
    def _crops(self, count: int, mistaken: int, rng: Rng) -> _Crops:
        scenes, detector, network = self.scenes(count, rng), self.detector, self.network
        places = self._places(scenes, mistaken, rng)
        patch = CropWindow.around(places, places.new_full((count,), _PATCH_CUBE_MM), aimed=True)
        intrinsics = patch.intrinsics(_PATCH_SIZE)
        depth_mm, labels = scenes.render(intrinsics, (_PATCH_SIZE, _PATCH_SIZE), rng, patch.rotation)
        subject, rows = (
            subject_at(scenes, places, depth_mm, labels, intrinsics),
            torch.arange(count, device=self.device),
        )

        # From here on the patch's camera is the sensor.
        look = detector.window(patch.centre_xyz_mm)
        seen = look.cut(depth_mm, intrinsics, detector.architecture.crop_size)
        cut_out = isolated(depth_mm, intrinsics, look, seen, detector.segment(seen).limb)
        is_true = subject.is_there & rng.chance(self.true_masks, count)
        cut_out = torch.where(is_true[:, None, None], depth_mm * (subject.parts > Part.OTHER), cut_out)
        depth_mm = torch.where(rng.chance(self.uncut, count, 1, 1), depth_mm, cut_out)

        mesh = [points[rows, subject.hand] @ patch.rotation.mT for points in scenes.hands]
        centres = torch.where(subject.is_there[:, None], mesh[1].mean(1), patch.centre_xyz_mm)
        is_left = rng.chance(self.mirrored, count)
        window = CropWindow.around(
            centres + rng.uniform(-_SHIFT_MM, _SHIFT_MM, count, 3),
            network.cube_mm * rng.uniform(1 - _CUBE_CHANGE, 1 + _CUBE_CHANGE, count),
            network.aimed,
            rng.uniform(-torch.pi, torch.pi, count),
            is_left ^ subject.is_left,
        )
        shown = torch.where(subject.is_there, torch.where(is_left, Shown.LEFT, Shown.RIGHT), Shown.NO_HAND)
        crop, true_mesh = (
            window.cut(depth_mm, intrinsics, network.crop_size),
            HandMesh(*map(window.sensor_to_xyz, mesh)),
        )
        return _Crops(crop, window, true_mesh, shown, subject.is_there | subject.is_absent)

    def _places(self, scenes: Scenes, count: int, rng: Rng) -> Tensor:
        """The first hand of each scene, but a mistake in the first `count`. Only those need a whole frame."""
        places = misplaced(scenes, rng)[:, 0]
        places[:, 2].clamp_(min=RANGE_MM[0])
        if count:
            frame = frame_of(few := scenes.first(count), self.detector.architecture.focal, rng)
            places[:count] = mistakes(few, frame, self.detector.heat(frame.depth_mm))[:, 0]
        return places

    def _score_renders(self, numbers: Tensor) -> dict[str, Tensor]:
        for number in numbers.split(1):
            rng = Rng(_HELD_OUT_SEED, int(number), device=self.device)
            crop, window, mesh, shown, is_decided = self._crops(1, int(number % _HELD_OUT_A_MISTAKE == 0), rng)
            estimate = self.network(crop, window)[-1]
            errors_mm = (self.network.better_joints(estimate, window) - mesh.joints).norm(dim=-1) * window.unit_mm[:, 0]
            none, right, left = self.network.classify(estimate, window).softmax(1).unbind(1)
            is_hand, is_sided = shown != Shown.NO_HAND, (left > right) == (shown == Shown.LEFT)
            cases = (
                (errors_mm.mean(1), shown == Shown.RIGHT),
                (none < 0.5, is_hand),
                (none < 0.5, is_decided & ~is_hand),
                (is_sided, is_hand),
            )
            self.scene_scores.update(*((values[None], among[None]) for values, among in cases), sample=number)
        return {}

    def finish_scores(self) -> dict[str, Tensor]:
        return super().finish_scores() | self.scene_scores.finish()
