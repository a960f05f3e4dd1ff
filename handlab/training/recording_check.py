"""Looks at a user's recording with the packaged network, before anything learns from it."""

from datamodules.depth.folder import RecordingDataModule
from handlab.errors import InputError
from handlab.inference.estimator import HandEstimator
from handlab.sensing.recordings import list_frames, read_pixels
from handlab.sequences import subsampled
from handlab.tracking.units import FRAMES_TRIED


def check_recording(data: object) -> None:
    """Raise for a wrong unit or camera. Other data passes, as do the frames that `handlab adapt` has checked."""
    if not isinstance(data, RecordingDataModule) or data.is_checked:
        return
    readings = list(read_pixels(subsampled(list_frames(data.root), FRAMES_TRIED)))
    if not (frames := [pixels for pixels in readings if not isinstance(pixels, InputError)]):
        raise InputError(str(readings[0]))
    data.camera.check_fits(frames[0].shape)
    (units := HandEstimator.load().unit_check(data.camera, data.depth_scale)).verify(frames)
    if len(sides := {hand.side for hand in units.hands(frames, data.depth_scale)}) == 1:
        data.check_side(*sides)
