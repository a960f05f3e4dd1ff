"""Predicts on a recording and writes a folder of results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handlab.errors import InputError
from handlab.inference.estimator import BoxLike, HandEstimator
from handlab.inference.hands import Hand, SideChoice
from handlab.inference.outputs import ANIMATION_NAME, Outputs, mesh_name, overlay_name, writing_predictions
from handlab.inference.units import check_unit_of_files, is_credible
from handlab.progress import tracked
from handlab.sensing.cameras import Camera
from handlab.sensing.frames import Depth
from handlab.sensing.lenses import undistorted
from handlab.sensing.recordings import Frame, read_frames
from handlab.viz.keypoints import Picture
from handlab.viz.overlays import draw_overlay


@dataclass(frozen=True)
class Prediction:
    """What to run on each frame, and what to write beside the two tables."""

    estimator: HandEstimator
    camera: Camera
    hand: SideChoice = "auto"
    depth_scale: float | None = None
    box: BoxLike = None
    smooth: bool = False
    meshes: bool = False
    overlays: bool = True

    def run(self, frames: Sequence[Frame], out: Path, overwrite: bool = False) -> Counter[str]:
        """Count the frames by status. Earlier results in `out` are replaced only once every frame is done."""
        if self.meshes and not self.estimator.has_mesh:
            raise InputError("These weights have no hand model, so leave --mesh out.")
        namers = [mesh_name] * self.meshes + [overlay_name] * self.overlays
        planned = [name(frame.name) for frame in frames for name in namers]
        planned += [ANIMATION_NAME] if self.overlays and len(frames) > 1 else []
        with writing_predictions(out, planned, overwrite) as outputs:
            for frame, depth_mm, hand in self.hands(frames):
                if isinstance(depth_mm, InputError):
                    outputs.unreadable(frame.name, depth_mm)
                elif hand:
                    self._write(outputs, frame.name, depth_mm, hand)
                else:
                    outputs.frame(frame.name, "no_hand")
        return outputs.statuses

    def hands(self, frames: Sequence[Frame]) -> Iterator[tuple[Frame, Depth | InputError, Hand | None]]:
        """Each frame, straightened or else with what is wrong with it, and its hand. A wrong unit raises."""
        check_unit_of_files(self.estimator.poser, frames, self.camera, self.depth_scale)
        found, credible = [], set()
        for frame, depth_mm, hand in self._tracked(frames):
            if hand and frame.sequence not in credible:
                found.append(frame)
                credible |= {frame.sequence} if is_credible(hand) else set()
            yield frame, depth_mm, hand
        # The first check may have missed a hand that is seldom in view, or a sequence with a unit of its own.
        if doubtful := [frame for frame in found if frame.sequence not in credible]:
            check_unit_of_files(self.estimator.poser, doubtful, self.camera, self.depth_scale)

    def _tracked(self, frames: Sequence[Frame]) -> Iterator[tuple[Frame, Depth | InputError, Hand | None]]:
        sequence = None
        readings = read_frames(frames, self.depth_scale, self.camera)
        for frame, depth_mm in zip(tracked(frames, "Predicting"), readings, strict=True):
            if frame.sequence != sequence:
                sequence = frame.sequence
                tracker = self.estimator.tracker(self.camera, self.hand, 1, self.box, self.smooth, measure_fit=True)
            if isinstance(depth_mm, InputError):
                yield frame, depth_mm, None
            else:
                straightened = undistorted(depth_mm, self.camera)
                yield frame, straightened, tracker.on_clean_frame(straightened)

    def _write(self, outputs: Outputs, name: str, depth_mm: Depth, hand: Hand) -> None:
        outputs.frame(name, "ok", [hand.side, f"{hand.fit_mm:.2f}", f"{hand.overlap:.3f}"])
        confidence = hand.confidence if self.estimator.has_mesh else None
        outputs.joints(name, self.estimator.joint_names, hand.joints_uv, hand.joints_xyz_mm, confidence)
        if self.meshes:
            _write_mesh(outputs.place(mesh_name(name)), hand)
        if self.overlays:
            outputs.overlay(name, self.picture(depth_mm, hand))

    def picture(self, depth_mm: Depth, hand: Hand) -> Picture:
        mesh = (hand.vertices_xyz_mm, hand.faces) if self.estimator.has_mesh else None
        return draw_overlay(depth_mm, self.camera.intrinsics, hand.joints_xyz_mm, self.estimator.skeleton, mesh)


def _write_mesh(path: Path, hand: Hand) -> None:
    with path.open("w") as file:
        np.savetxt(file, hand.vertices_xyz_mm, "v %.2f %.2f %.2f")
        np.savetxt(file, hand.faces + 1, "f %d %d %d")
