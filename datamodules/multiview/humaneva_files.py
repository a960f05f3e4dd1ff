"""HumanEva-I's folders, frame ranges, calibration and synchronisation."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from datamodules.formats.json_labels import json_labels
from datamodules.formats.tables import read_rows
from handlab.errors import InputError

SUBJECTS, ACTIONS = ("S1", "S2", "S3"), ("Walking", "Jog", "Box", "Gestures", "ThrowCatch")
COLOUR_CAMERAS, GREY_CAMERAS = ("C1", "C2", "C3"), ("BW1", "BW2", "BW3", "BW4")
RANGES_NAME = "ranges.json"
FIRST_FRAME = 6  # before it, the codec repeats one picture
_MOST_FRAMES = 10_000
# The last frames of the validation part and of the training part, by action. S3's ThrowCatch is damaged.
_STANDARD_RANGES = {
    "S1": ((590, 1203), (367, 740), (385, 789), (395, 801), (473, 945)),
    "S2": ((438, 876), (398, 795), (382, 734), (500, 901), (550, 1128)),
    "S3": ((448, 939), (401, 842), (512, 1021), (533, 1102)),
}


class Take(NamedTuple):
    """The first trial of an action. Its frames are counted from 1, in step across the cameras."""

    subject: str
    action: str
    last_validated: int
    last: int

    @property
    def name(self) -> str:
        return f"{self.subject}_{self.action}"

    def frames(self, for_training: bool) -> NDArray[np.int64]:
        cut = self.last_validated + 1
        return np.arange(cut, self.last + 1) if for_training else np.arange(FIRST_FRAME, cut)

    def moments(self, frames: NDArray[np.int64]) -> NDArray[np.int64]:
        """A number for each frame that no other take has."""
        return (SUBJECTS.index(self.subject) * len(ACTIONS) + ACTIONS.index(self.action)) * _MOST_FRAMES + frames

    def video(self, camera: str) -> str:
        return f"{self.subject}/Image_Data/{self.action}_1_({camera}).avi"

    def sync(self, camera: str) -> str:
        return f"{self.subject}/Sync_Data/{self.action}_1_({camera}).ofs"

    def calibration(self, camera: str) -> str:
        return f"{self.subject}/Calibration_Data/{camera}.cal"

    def mocap(self, name: str) -> str:
        return f"{self.subject}/Mocap_Data/{name}"


class Calibration(NamedTuple):
    """A (9,) lens, and the (3, 4) camera [R | t] in millimetres."""

    lens: NDArray[np.float64]
    camera: NDArray[np.float64]


class Timing(NamedTuple):
    """Where a take's first frame is in each colour video and in the motion capture, counted from 0."""

    video_starts: list[int]
    mocap_start: float
    mocap_per_frame: float


@dataclass(frozen=True)
class Download:
    root: Path

    def find(self, *names: str) -> Path | None:
        return next(filter(Path.is_file, (self.root / name for name in names)), None)

    def path(self, *names: str) -> Path:
        """The first of these that is there."""
        if (path := self.find(*names)) is None:
            raise InputError(f"{self.root / names[0]} is missing. Unpack all of HumanEva-I's archives into one folder.")
        return path

    def takes(self) -> list[Take]:
        """With the standard ranges, unless a ranges.json lists others, such as {"S1_Walking": [590, 1203]}."""
        if not (path := self.find(RANGES_NAME)):
            return [
                Take(s, a, *ends) for s, row in _STANDARD_RANGES.items() for a, ends in zip(ACTIONS, row, strict=False)
            ]
        with json_labels(path, 'a list of ranges such as {"S1_Walking": [590, 1203]}') as content:
            takes = [Take._make([*name.split("_"), *map(int, ends)]) for name, ends in content.items()]
            for take in takes:
                if take.subject not in SUBJECTS or take.action not in ACTIONS:
                    raise InputError(f"{take.name} is not one of HumanEva-I's subjects and actions.")
                if not FIRST_FRAME <= take.last_validated < take.last < _MOST_FRAMES:
                    raise InputError(f"{take.name}'s two frames must rise, from {FIRST_FRAME} to under {_MOST_FRAMES}.")
            return takes

    def timing(self, take: Take) -> Timing:
        """As the official code has it, in which the grey cameras have a say too."""
        paths = [self.path(take.sync(camera)) for camera in COLOUR_CAMERAS + GREY_CAMERAS]
        video_frames, mocap_frames, rates = np.array([_read_sync(path) for path in paths]).T
        starts, rate = video_frames + (mocap_frames[0] - mocap_frames) / rates, rates.mean()
        mocap_start, starts = mocap_frames[0] - rate * (starts.min() - 1), starts - (starts.min() - 1)
        if mocap_start < 1:
            mocap_start, starts = 1.0, starts + (1 - mocap_start) / rate
        return Timing((np.floor(starts[:3] + 0.5).astype(int) - 1).tolist(), float(mocap_start - 1), float(rate))


def _numbers(path: Path, count: int, meaning: str) -> NDArray[np.float64]:
    if len(numbers := read_rows(path).ravel()) != count:
        raise InputError(f"{path} has {len(numbers)} numbers, and must have {count}: {meaning}.")
    return numbers


def _read_sync(path: Path) -> NDArray[np.float64]:
    numbers = _numbers(path, 3, "a video frame, its mocap frame, and the ratio of their rates")
    if not (0.1 < numbers[2] < 100 and np.abs(numbers).max() < 1e6):
        raise InputError(f"{path} must hold two frame numbers, and then the ratio of their rates, which is near 2.")
    return numbers


def read_calibration(path: Path) -> Calibration:
    numbers = _numbers(path, 22, "fx, fy, cx, cy, the skew, five of distortion, R and T")
    rotation = numbers[10:19].reshape(3, 3)
    if (
        np.abs(numbers).max() > 1e7
        or min(numbers[:2]) <= 0
        or not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3)
    ):
        raise InputError(
            f"{path} is not a camera: it needs focal lengths above 0, and a rotation from its 11th number on."
        )
    if numbers[4]:
        raise InputError(f"{path} has a skew, which no colour camera of HumanEva-I has.")
    return Calibration(np.delete(numbers[:10], 4), np.column_stack([rotation, numbers[19:]]))
