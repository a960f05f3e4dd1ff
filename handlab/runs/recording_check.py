"""Looks at a user's recording with the packaged network, before anything learns from it."""

import logging

from datamodules.depth_folder import DepthFolderDataModule
from handlab.errors import InputError
from handlab.inference.estimator import HandEstimator
from handlab.inference.units import check_unit_of_files, credible_hands
from handlab.sensing.recordings import list_frames, read_frames
from handlab.sequences import thinned

_FRAMES_TRIED = 8
_log = logging.getLogger(__name__)


def check_recording(data: object) -> None:
    """Raise for a wrong unit or camera. Other data passes, as do the frames that `handlab adapt` has checked."""
    if not isinstance(data, DepthFolderDataModule) or data.hands is not None:
        return
    frames, poser = list_frames(data.root), HandEstimator.load().poser
    check_unit_of_files(poser, frames, data.camera, data.depth_scale)
    readings = list(read_frames(thinned(frames, _FRAMES_TRIED), data.depth_scale, data.camera))
    if len(problems := [reading for reading in readings if isinstance(reading, InputError)]) == len(readings):
        raise problems[0]
    # The network mistakes the side of some poses, so the user has the last word.
    if (
        len(sides := {hand.side for hand in credible_hands(poser, readings, data.camera)}) == 1
        and data.hand not in sides
    ):
        _log.warning("The hand in %s looks like a %s hand, and is given as %s.", data.root, *sides, data.hand)
