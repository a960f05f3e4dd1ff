"""The CCSSL baseline (Mu et al., 2020): self-training on the most confident of its own labels."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from handlab.batches import DepthBatch
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.render import Renderer
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.sampler import Synthesis
from handlab.methods.augmentation import CropAugmentation
from handlab.methods.dsf.losses import SupervisedWeights
from handlab.methods.dsf.network import Architecture
from handlab.methods.dsf.phase import DSFPhase
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import Terms, huber, masked_mean, summed, weighted

_WARPS = 4
_SCALE_DEVIATION, _ROLL_DEVIATION_DEGREES = 0.25, 30.0


class SelfTraining(DSFPhase):
    """Labels every frame by the mean over warped crops, and trains on a growing share of those joints.

    Args:
        kept_shares: The run has one round for each, which labels anew and keeps this share of all joints.
        pseudo: Weight of the terms on those labels, beside the rendered hands' 1.
        augmentation: How the frames' crops vary.
        network: Sizes of a new network; the paper's by default.
        weights: Start from this weights file, checkpoint or run folder, or `packaged`. It fixes sizes and hand.
        mano: Path of MANO_RIGHT.pkl, for a new network that predicts it in place of the open hand.
        renderer: What draws depth.
        synthesis: How the rendered hands vary.
        supervised: Weights of the losses on them.
        optimisation: Learning rate and schedule.
        translator: Weights of a translator, which stays frozen, to pass the rendered hands through.
        wider_shapes: A new network's hand can also vary in plumpness and in each digit's length.
        self_intersection: Also score the meshes' self-intersection volume, which takes longer than all the rest.
    """

    def __init__(
        self,
        kept_shares: tuple[float, ...] = (0.2, 0.4, 0.6, 0.8, 0.8),
        pseudo: float = 1.0,
        augmentation: CropAugmentation = CropAugmentation(),
        network: Architecture | None = None,
        weights: str | None = None,
        mano: str | None = None,
        renderer: Renderer = "native",
        synthesis: Synthesis = Synthesis(),
        supervised: SupervisedWeights = SupervisedWeights(),
        optimisation: Optimisation = Optimisation(),
        translator: str | None = None,
        wider_shapes: bool = False,
        self_intersection: bool = False,
    ) -> None:
        super().__init__(
            network,
            weights,
            mano,
            renderer,
            synthesis,
            supervised,
            optimisation,
            translator,
            wider_shapes,
            self_intersection,
        )
        self.augmentation = augmentation
        if not kept_shares or not all(0 < share <= 1 for share in kept_shares):
            raise InputError("kept_shares needs at least one share, each above 0 and at most 1.")
        self.kept_shares, self.pseudo = kept_shares, pseudo
        self._labelled_round: int | None = None

    def on_train_batch_start(self, batch: DepthBatch, batch_index: int) -> None:
        self.require_frames(batch)
        this_round = self.iteration * len(self.kept_shares) // self.iterations
        if this_round != self._labelled_round:
            frames = self.trainer.datamodule.in_order("train")  # type: ignore[attr-defined]
            self.relabel(frames, self.kept_shares[this_round], Rng(self.seed, this_round, device=self.device))
            self._labelled_round = this_round

    @torch.no_grad()
    def relabel(self, batches: Iterable[DepthBatch], kept_share: float, rng: Rng) -> None:
        """Every rank labels every frame alike, so none needs to tell another."""
        self.network.eval()
        with self.trainer.precision_plugin.forward_context():
            labelled = [self._label(self.transfer_batch_to_device(b, self.device, 0), rng) for b in batches]
        self.network.train()
        self.samples, self.joints_xyz_mm, confidence = map(torch.cat, zip(*labelled, strict=True))
        self.kept = confidence >= confidence.flatten().topk(max(round(kept_share * confidence.numel()), 1)).values[-1]

    def _label(self, batch: DepthBatch, rng: Rng) -> tuple[Tensor, Tensor, Tensor]:
        count, network, joints, peaks = len(batch.sample), self.network, [], []
        for is_warped in [False] + [True] * _WARPS:
            scale = 1 + is_warped * _SCALE_DEVIATION * rng.normal(1, count).clamp(-1, 1)
            roll = is_warped * _ROLL_DEVIATION_DEGREES * rng.normal(1, count).clamp(-2, 2)
            window = CropWindow.around(batch.centre_xyz_mm, batch.cube_mm * scale, network.aimed, roll.deg2rad())
            crop = window.cut(batch.depth_mm, batch.intrinsics, network.crop_size)
            estimate = network(crop, window)[-1]
            joints.append(window.xyz_to_sensor(window.uvd_to_xyz(estimate.joints_uvd)))
            peaks.append(network.codec.peak_weights(estimate.maps, crop))
        return batch.sample, torch.stack(joints).mean(0), torch.stack(peaks).mean(0)

    def training_step(self, batch: DepthBatch, batch_index: int) -> Tensor:
        rng = self.step_rng(batch_index)
        terms, _, _ = self.learn_from_renders(len(batch.depth_mm), rng)
        return self.total_loss(terms | self._pseudo_terms(batch, rng))

    def _pseudo_terms(self, batch: DepthBatch, rng: Rng) -> Terms:
        crop, window = self.augmentation.crops(batch, self.network.crop_size, self.network.aimed, rng)
        rows = torch.searchsorted(self.samples, batch.sample)
        joints_xyz, kept = window.sensor_to_xyz(self.joints_xyz_mm[rows]), self.kept[rows]
        joints_uvd = window.xyz_to_uvd(joints_xyz)
        maps, kept_maps = (
            self.network.codec.encode(joints_uvd, crop),
            torch.cat([kept.repeat_interleave(3, 1), kept], 1),
        )

        def term(weight: float, predicted: Tensor, target: Tensor, mask: Tensor) -> tuple[float, Any]:
            return self.pseudo * weight, lambda: masked_mean(huber(predicted, target, "none").flatten(2).mean(2), mask)

        return summed(
            weighted(
                pseudo_pixel=term(self.supervised.pixel, estimate.maps, maps, kept_maps),
                pseudo_joint=term(self.supervised.joint, estimate.joints_uvd, joints_uvd, kept),
                pseudo_mesh=term(self.supervised.mesh, estimate.hand.mesh.joints, joints_xyz, kept),
            )
            for estimate in self.network(crop, window)
        )
