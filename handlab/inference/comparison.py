"""Whether adapted weights explain held-out frames better than the weights that they started from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from handlab.geometry.mesh_fit import MeshFit
from handlab.inference.hands import Hand, Points, Side
from handlab.inference.posing import Poser, Sighting
from handlab.sensing.cameras import Camera
from handlab.sensing.frames import Depth


class Place(NamedTuple):
    """Where a hand is in a frame: its side, the hand finder's centre, and the middle of its joints."""

    side: Side
    centre_xyz_mm: Points
    middle_xyz_mm: Points


@torch.inference_mode()
def own_answer(poser: Poser, depth_mm: Depth, camera: Camera, place: Place) -> Hand:
    """The network's own mesh, with no averaging or fitting to flatter it, and however badly it fits."""
    sighting = Sighting(poser, depth_mm, camera, place.centre_xyz_mm)
    return sighting.measured(
        sighting.hand(place.side, 0, sighting.glance([place.side], place.middle_xyz_mm)[place.side])
    )


def mean_fit(hands: Sequence[Hand]) -> MeshFit:
    return MeshFit(*torch.from_numpy(np.mean([(hand.fit_mm, hand.overlap) for hand in hands], axis=0)))


class Comparison(NamedTuple):
    """Means over the same frames."""

    frames: int
    before: MeshFit
    after: MeshFit

    @property
    def is_better(self) -> bool:
        return bool(self.after.misfit_mm < self.before.misfit_mm)

    def summary(self) -> str:
        verdict = (
            "Adaptation improved the fit, so the adapted weights were kept."
            if self.is_better
            else "Adaptation made the fit worse, so the starting weights were kept."
        )
        return (
            f"On {self.frames} held-out frames, fit_mm went from {self.before.distance_mm:.2f} to "
            f"{self.after.distance_mm:.2f} and overlap from {self.before.overlap:.3f} to {self.after.overlap:.3f}. "
            f"{verdict}"
        )
