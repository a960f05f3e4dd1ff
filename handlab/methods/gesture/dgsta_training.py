"""DG-STA's one phase."""

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.batches import SequenceBatch
from handlab.geometry.rng import Rng
from handlab.methods.gesture.dgsta import DGSTA, DGSTAArchitecture, centred
from handlab.methods.gesture.network import JOINTS, frames_at
from handlab.methods.gesture.phase import GesturePhase
from handlab.methods.optimisation import Optimisation
from handlab.metrics.gestures import labels_among

_SCALE, _NUDGE_MM, _NUDGED_JOINTS = 0.2, 100.0, 4


class DGSTATraining(GesturePhase):
    """Trains and scores DG-STA as its authors' code does.

    Args:
        network: Sizes of a new network; the authors' by default.
        weights: Start from this weights file, checkpoint or run folder. It fixes sizes and classes.
        optimisation: Learning rate and schedule.
    """

    network: DGSTA

    def __init__(
        self,
        network: DGSTAArchitecture | None = None,
        weights: str | None = None,
        optimisation: Optimisation = Optimisation(weight_decay=0, drop_at=1),
    ) -> None:
        super().__init__(DGSTA, network, weights, optimisation)

    def training_step(self, batch: SequenceBatch, batch_index: int) -> Tensor:
        logits = self.network(centred(self.augmented(batch, self.step_rng(batch_index))))
        return self.total_loss({"gesture": F.cross_entropy(logits, labels_among(logits.shape[1], batch.label))})

    def augmented(self, batch: SequenceBatch, rng: Rng) -> Tensor:
        """Each sequence gets one of four changes. The fourth is a shift, which centring undoes."""
        count, frames = len(batch.length), self.network.architecture.frames
        scaled, nudged, between = rng.integers(4, count, 1) == torch.arange(3, device=rng.device)[:, None, None]
        length = (batch.length - between[:, 0].long()).clamp_min(1)
        rows = self.network.even_frames(length)
        times = rows.minimum(length[:, None] - 1) + rng.uniform(0, 1, count, 1) * between
        joints = frames_at(batch.joints_xyz_mm, batch.length, times)
        # The authors move these joints in the first raw frames alone, so mostly one or two sampled frames feel it.
        chosen = rng.uniform(0, 1, count, 1, JOINTS).argsort() < _NUDGED_JOINTS
        felt = chosen & (nudged & (rows < frames))[..., None]
        joints = joints + rng.uniform(-_NUDGE_MM, _NUDGE_MM, count, 1, JOINTS, 3) * felt[..., None]
        return joints * (1 + rng.uniform(-_SCALE, _SCALE, count, 1) * scaled)[..., None, None]
