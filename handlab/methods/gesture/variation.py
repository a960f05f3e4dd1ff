"""Random changes to a gesture that leave it the same gesture."""

from dataclasses import dataclass

import roma
from torch import Tensor

from handlab.batches import SequenceBatch
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.methods.gesture.network import JOINTS, PALM, frames_at


@dataclass(frozen=True)
class Variation:
    """Nothing is mirrored or reversed, since many classes differ only by their direction.

    Attributes:
        trim: Largest share that is cut from each end.
        pace: Deviation of the logarithm of the speed, which drifts through the sequence.
        haste: Likewise of the whole duration.
        turn_degrees: Deviation of the turn of the whole gesture about each axis.
        twist_degrees: Likewise of the hand alone, about its palm.
        reach: Deviation of the logarithm of the path's size, along each axis.
        build_mm: Deviation of each joint's offset, which lasts for the sequence.
        jitter_mm: Deviation of each joint's offset in each frame.
    """

    trim: float = 0.15
    pace: float = 0.3
    haste: float = 0.2
    turn_degrees: float = 8.0
    twist_degrees: float = 10.0
    reach: float = 0.2
    build_mm: float = 2.0
    jitter_mm: float = 1.0

    @full_precision
    def __call__(self, batch: SequenceBatch, frames: int, rng: Rng) -> tuple[Tensor, Tensor]:
        """(B, frames, 22, 3) in millimetres, about each sequence's own middle, and (B,) durations in frames."""
        count = len(batch.length)
        steps = (self.pace * rng.field(count, (1, frames), frames / 3)[:, 0]).exp().cumsum(1)
        phase = (steps - steps[:, :1]) / (steps[:, -1:] - steps[:, :1])
        start, end = rng.uniform(0, self.trim, count, 2).split(1, dim=1)
        times = (start + phase * (1 - end - start)) * (batch.length[:, None] - 1)
        joints = frames_at(batch.joints_xyz_mm, batch.length, times)

        palm = joints[:, :, PALM, None]
        turn, twist = (
            roma.rotvec_to_rotmat(rng.normal(degrees, count, 3).deg2rad())
            for degrees in (self.turn_degrees, self.twist_degrees)
        )
        hand = joints - palm + rng.normal(self.build_mm, count, 1, JOINTS, 3)
        hand = (hand + rng.normal(self.jitter_mm, *hand.shape)).flatten(1, 2) @ twist @ turn
        path = (palm - palm.mean(1, keepdim=True))[:, :, 0] * rng.normal(self.reach, count, 1, 3).exp()
        return hand.view_as(joints) + (path @ turn)[:, :, None], batch.length * rng.normal(self.haste, count).exp()
