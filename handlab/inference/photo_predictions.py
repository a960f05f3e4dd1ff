"""Predicts on photos and videos and writes a folder of results."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from handlab.errors import InputError
from handlab.inference.outputs import ANIMATION_NAME, Outputs, overlay_name, writing_predictions
from handlab.inference.photos import Box, Keypoints, PhotoEstimator
from handlab.progress import tracked
from handlab.sensing.photos import VIDEO_SUFFIXES, Photo, photos_in
from handlab.sensing.recordings import Frame
from handlab.viz.bodies import with_other_sides
from handlab.viz.keypoints import draw_keypoints

_OVERLAY_SIDES = (384, 960)


def predict_photos(
    estimator: PhotoEstimator,
    files: Mapping[str, Path],
    out: Path,
    box: Box = None,
    overlays: bool = True,
    overwrite: bool = False,
) -> Counter[str]:
    """Count the frames by status. `box` holds for each photo, and in a video until the subject is first found."""
    videos = [name for name, path in files.items() if path.suffix.lower() in VIDEO_SUFFIXES]
    planned = [*map(overlay_name, files), *(overlay_name(f"{name}#0") for name in videos)]
    planned += [ANIMATION_NAME] if videos else []
    with writing_predictions(out, planned if overlays else [], overwrite) as outputs:
        for name, path in tracked(list(files.items()), "Predicting"):
            found, where = None, box
            for frame, photo in photos_in(name, path):
                if isinstance(photo, InputError):
                    outputs.unreadable(frame.name, photo)
                    continue
                try:
                    found = estimator(photo, where, after=found)
                except InputError as error:
                    outputs.unreadable(frame.name, InputError(f"{path}: {error}"))
                    continue
                outputs.frame(frame.name, "ok" if found else "no_hand")
                if found:
                    where = None
                    _write(outputs, estimator, frame, photo if overlays else None, found)
    return outputs.statuses


def _write(outputs: Outputs, estimator: PhotoEstimator, frame: Frame, photo: Photo | None, found: Keypoints) -> None:
    outputs.joints(frame.name, estimator.joint_names, found.joints_uv, found.joints_xyz_mm, found.confidence)
    if photo is not None:
        side = sorted([*_OVERLAY_SIDES, max(photo.shape)])[1]
        picture = draw_keypoints(photo, found.joints_uv, estimator.skeleton, longer_side=side)
        if found.joints_xyz_mm is not None:
            picture = with_other_sides(picture, found.joints_xyz_mm, estimator.skeleton)
        outputs.overlay(frame.name, picture, animated=frame.number is not None)
