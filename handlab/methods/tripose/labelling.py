"""TriPose-Net's second phase: the frozen 2D network labels synchronised triples of frames in 3D."""

from dataclasses import asdict

import torch
from torch import Tensor

from handlab.batches import TripleBatch
from handlab.errors import InputError
from handlab.geometry import to_cameras
from handlab.geometry.precision import full_precision
from handlab.methods.heatmaps.colour_network import Decoding
from handlab.methods.heatmaps.crop_phase import CropPhase, in_photo
from handlab.methods.optimisation import Optimisation
from handlab.methods.tripose.labels import LABELS_NAME, PseudoLabels
from handlab.methods.tripose.lifting import Lifting
from handlab.methods.tripose.network import TriPose2D
from handlab.metrics.per_frame import FrameRows


class PseudoLabelling(CropPhase):
    """`handlab test` runs it. It leaves the labels in its run folder, and logs the percentage of joints that it kept.

    Args:
        weights: Of the 2D network.
        decoding: How maps become keypoints; by default, as the weights were stored.
        lifting: Which detections are trusted, and where the cameras come from.
    """

    batch_type = TripleBatch

    def __init__(self, weights: str, decoding: Decoding | None = None, lifting: Lifting = Lifting()) -> None:
        super().__init__(TriPose2D, None, weights, "random", decoding, Optimisation(), None)
        self.lifting = lifting
        self.rows = torch.nn.ModuleList(FrameRows() for _ in range(6))

    @full_precision
    def validation_step(self, batch: TripleBatch) -> None:
        crop_uv, peaks = self.network.locate(batch.pixels.flatten(0, 1))
        found = in_photo(crop_uv, batch.to_photo.flatten(0, 1)), peaks
        by_joint = [values.unflatten(0, (-1, 3)).transpose(1, 2) for values in found]
        for rows, values in zip(
            self.rows, (*by_joint, batch.lenses, batch.cameras, batch.rig, batch.moment), strict=True
        ):
            rows.update(values, batch.sample)  # type: ignore[operator]

    def finish_scores(self) -> dict[str, Tensor]:
        labels = self._lift(*(rows.finish() for rows in self.rows))  # type: ignore[operator]
        if not labels.kept.any():
            raise InputError(
                "No joint was confident and consistent in all three views. Train the 2D network for longer, check the "
                "calibration and the sync files, or loosen --model.lifting."
            )
        if folder := self.output_folder():
            labels.write(folder / LABELS_NAME, lifting=asdict(self.lifting), seed=self.seed)
        return {"kept": 100 * labels.kept.double().mean(), "transfer_px": labels.transfer_px[labels.kept].median()}

    def _lift(
        self, joints_uv: Tensor, confidence: Tensor, lenses: Tensor, cameras: Tensor, rigs: Tensor, moments: Tensor
    ) -> PseudoLabels:
        """One frame's joints are too few to place cameras by, so each rig's are pooled."""
        parts = []
        for rows in (rigs == rig for rig in rigs.unique()):
            found = self.lifting(joints_uv[rows], confidence[rows], lenses[rows][0], cameras[rows][0], self.seed)
            joints = to_cameras(found.joints_xyz_mm, found.cameras).float()
            details = confidence[rows].float(), found.transfer_px.float(), found.cameras[None]
            parts.append(PseudoLabels(moments[rows].long(), joints, found.kept, *details))
        return PseudoLabels(*map(torch.cat, zip(*parts, strict=True)))
