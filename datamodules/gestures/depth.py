"""The SHREC and DHG DataModules, for depth frames."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.base import Count, Split
from datamodules.catalogue import fingerprint
from datamodules.depth.base import DepthDataModule, DepthFrames, Example
from datamodules.depth.cache import FrameSet, PatchCache
from datamodules.gestures.files import (
    CAMERA,
    DHG_LAYOUT,
    SHREC_LAYOUT,
    Joints,
    Trial,
    depth_paths,
    read_trial,
    to_depth_camera,
    world_path,
)
from datamodules.gestures.splits import GestureSplits
from handlab.errors import InputError, require_positive
from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth, read_depth
from handlab.sequences import subsampled
from handlab.skeletons import SHREC22

MIRROR = np.array([-1, 1, 1], np.float32)
_EXAMPLES = 12


def read_mirrored(path: Path) -> tuple[Depth, Camera]:
    """The datasets' frames show right hands in a mirror."""
    depth_mm = read_depth(path, 1, CAMERA)
    return depth_mm[:, ::-1], CAMERA.mirrored(depth_mm.shape[1])


class GestureDepthDataModule(DepthDataModule):
    """Crops are centred on the mean of the tracker's joints, which are also the labels that scores compare with.

    Args:
        cube_mm: Side of the crop's cube.
        stride: Take every so many of the frames. Neighbours differ little, and caching all of SHREC takes over 10 GB.
    """

    skeleton = SHREC22

    def __init__(self, splits: GestureSplits, cube_mm: float = 250.0, stride: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(cube_mm=cube_mm, stride=stride)
        self.splits, self.cube_mm, self.stride = splits, cube_mm, stride

    @property
    def root(self) -> Path:
        return self.splits.root

    def frames_of(self, trial: Trial) -> tuple[list[Path], Joints]:
        """The files, and the tracker's joints in the frames that `read_mirrored` gives."""
        layout = self.splits.layout
        return depth_paths(layout, self.root, trial), to_depth_camera(read_trial(layout, self.root, trial)) * MIRROR

    def require_depth(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            for path in depth_paths(self.splits.layout, self.root, trial):
                if not path.is_file():
                    raise InputError(f"{path} is missing. This needs the dataset's depth frames, not only skeletons.")

    def stamp(self) -> str:
        """Changes when any depth frame does."""
        trials = self.splits.all_trials
        return fingerprint(path for trial in trials for path in depth_paths(self.splits.layout, self.root, trial))

    def check_files(self, split: Split) -> None:
        self.require_depth(self.splits.trials(split))

    def training_size(self) -> int:
        return sum(len(trial.rows) for trial in self.splits.trials("train")) // self.stride

    def open_split(self, split: Split) -> list[DepthFrames]:
        """One cache for each subject, so that all of DHG's folds share them."""
        self.check_files(split)
        trials = self.splits.trials(split)
        subjects = sorted({trial.subject for trial in trials})
        return [self._open([trial for trial in trials if trial.subject == subject]) for subject in subjects]

    def _open(self, trials: list[Trial]) -> DepthFrames:
        files, labels = zip(*map(self.frames_of, trials), strict=True)
        paths, joints = [path for some in files for path in some][:: self.stride], np.vstack(labels)[:: self.stride]
        cubes_mm = np.full(len(paths), self.cube_mm, np.float32)
        name = f"{self.root} subject {trials[0].subject}, cube {self.cube_mm}, stride {self.stride}"
        cache = PatchCache(FrameSet(name, paths, lambda row: read_mirrored(paths[row]), cubes_mm, joints.mean(1)))
        return DepthFrames(cache, range(len(paths)), cubes_mm, 0, joints, SHREC22)

    def describe(self, split: Split) -> dict[str, Any]:
        return self.splits.describe(split) | {"joints": SHREC22.name, "centres": "mean of the tracker's joints"}

    def inventory(self) -> list[Count]:
        """Depth frames may be absent altogether, since only regeneration needs them."""
        layout, trials, counts = self.splits.layout, self.splits.all_trials, []
        files = {
            "skeleton files": [world_path(layout, self.root, trial) for trial in trials],
            "depth frames": [path for trial in trials for path in depth_paths(layout, self.root, trial)],
        }
        for what, paths in files.items():
            missing = [path.relative_to(self.root).as_posix() for path in paths if not path.is_file()]
            is_needless = what == "depth frames" and len(missing) == len(paths)
            counts.append(
                Count(what, 0) if is_needless else Count(what, len(paths) - len(missing), len(paths), missing)
            )
        return counts

    def examples(self) -> Iterator[Example]:
        """With no depth frames, the joints are drawn on their own."""
        for trial in subsampled(self.splits.all_trials, _EXAMPLES):
            if world_path(self.splits.layout, self.root, trial).is_file():
                (paths, joints), middle = self.frames_of(trial), len(trial.rows) // 2
                blank = np.zeros((2, 2), np.float32), CAMERA
                yield Example(
                    *read_mirrored(paths[middle]) if paths[middle].is_file() else blank, joints[middle], SHREC22
                )


class SHRECDepthDataModule(GestureDepthDataModule):
    """SHREC'17's depth frames. The arguments are those of `SHRECDataModule`."""

    usual_training_size = 115_000

    def __init__(self, root: str | None = None, validation: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(GestureSplits(SHREC_LAYOUT, root, validation), **kwargs)


class DHGDepthDataModule(GestureDepthDataModule):
    """DHG's depth frames, trimmed. The arguments are those of `DHGDataModule`."""

    usual_training_size = 92_000

    def __init__(
        self, root: str | None = None, test_subject: int = 1, validation: Sequence[int] = (), **kwargs: Any
    ) -> None:
        super().__init__(GestureSplits(DHG_LAYOUT, root, validation, test_subject), **kwargs)
