"""The files of SHREC'17 and DHG-14/28, which differ in their names and their lists."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from datamodules.catalogue import DHG, SHREC, Dataset
from datamodules.formats.tables import as_joints, count_columns, read_rows
from handlab.errors import InputError
from handlab.files import files_below
from handlab.gestures import GESTURES, MANNERS
from handlab.outputs.atomic import replacing
from handlab.progress import with_progress
from handlab.sensing.cameras import PRESETS, Camera
from handlab.sensing.sources import Frame, Unreadable
from handlab.skeletons import SHREC22

Joints = NDArray[np.float32]
CAMERA = PRESETS["shrec"]
TRIMMING_NAME, SHREC_LIST = "informations_troncage_sequences.txt", "{}_gestures.txt"
REGENERATED_MARK = "regenerated.json"
# The tracker's own camera. Its coordinates put the principal point at the picture's corner, and y up.
TRACKER = Camera(440.44, 461.04, 320, 240)
_STORED_TO_MM = np.array([1000, -1000, 1000], np.float32)
_CORNER = np.array([TRACKER.cx / TRACKER.fx, TRACKER.cy / TRACKER.fy, 0], np.float32)
_FARTHEST_METRES = 10


class Layout(NamedTuple):
    """A dataset's names for the files of a sequence. `depth_names` take the row, from 0, and the row from 1."""

    dataset: Dataset
    world_name: str
    image_name: str
    depth_names: tuple[str, ...]


SHREC_LAYOUT = Layout(SHREC, "skeletons_world.txt", "skeletons_image.txt", ("{0}_depth.png", "depth_{0}.png"))
DHG_LAYOUT = Layout(DHG, "skeleton_world.txt", "skeleton_image.txt", ("depth_{1}.png",))


class Trial(NamedTuple):
    """One sequence. Its numbers count from 1.

    Attributes:
        rows: Those of its files that show the gesture.
        is_test: By SHREC's lists. DHG has no such split.
    """

    gesture: int
    finger: int
    subject: int
    attempt: int
    rows: range
    is_test: bool = False

    @property
    def folder(self) -> str:
        return "gesture_{}/finger_{}/subject_{}/essai_{}".format(*self[:4])

    @property
    def label(self) -> int:
        return len(MANNERS) * (self.gesture - 1) + self.finger - 1


def read_trials(layout: Layout, root: Path) -> list[Trial]:
    if layout is DHG_LAYOUT:
        trials = [Trial(g, f, s, e, range(a, b + 1)) for g, f, s, e, a, b in _listed(root / TRIMMING_NAME, 6)]
    else:
        trials = [
            Trial(g, f, s, e, range(frames), part == "test")
            for part in ("train", "test")
            for g, f, s, e, _, _, frames in _listed(root / SHREC_LIST.format(part), 7)
        ]
    seen = set()
    for trial in trials:
        if not trial.rows or trial.folder in seen:
            raise InputError(f"The lists in {root} give {trial.folder} {'twice' if trial.rows else 'no frames'}.")
        seen.add(trial.folder)
    return trials


def _listed(path: Path, columns: int) -> list[list[int]]:
    rows = read_rows(path)
    if rows.shape[1] != columns or (rows % 1).any() or (rows < 0).any():
        raise InputError(f"{path} must have {columns} whole numbers in each row.")
    if (rows[:, :2] < 1).any() or (rows[:, :2] > (len(GESTURES), len(MANNERS))).any():
        raise InputError(f"{path} has a row whose gesture is not from 1 to 14, or whose finger is not 1 or 2.")
    return rows.astype(int).tolist()


def write_trials(layout: Layout, root: Path, trials: Sequence[Trial]) -> None:
    """Lists that are there already stay as they are."""
    lists: dict[str, list[tuple[int, ...]]]
    if layout is DHG_LAYOUT:
        lists = {TRIMMING_NAME: [(*trial[:4], trial.rows[0], trial.rows[-1]) for trial in trials]}
    else:
        lists = {
            SHREC_LIST.format(part): [
                (*t[:4], t.gesture, t.label + 1, len(t.rows)) for t in trials if t.is_test == (part == "test")
            ]
            for part in ("train", "test")
        }
    for name, rows in lists.items():
        if not (root / name).exists():
            with replacing(root / name) as scratch:
                np.savetxt(scratch, rows, "%d")


def read_world(path: Path) -> Joints:
    """(N, 22, 3) in millimetres with y down, and still sheared."""
    joints = as_joints(path, read_rows(path), len(SHREC22.joints))
    if not 0 < (distance := float(np.median(joints[..., 2]))) < _FARTHEST_METRES:
        raise InputError(f"The joints in {path} have a z of about {distance:.3g}. Give x, y and z in metres.")
    x, y, _ = np.median(joints := joints * _STORED_TO_MM, axis=(0, 1))
    if min(x, y) < 0:
        raise InputError(
            f"The hand in {path} would lie outside the picture. "
            "Measure x and y from its top left corner, with y up, as SHREC does."
        )
    return joints


def world_path(layout: Layout, root: Path, trial: Trial) -> Path:
    return root / trial.folder / layout.world_name


def read_trial(layout: Layout, root: Path, trial: Trial) -> Joints:
    """`read_world`, trimmed."""
    joints = read_world(path := world_path(layout, root, trial))
    if len(joints) < trial.rows.stop or (layout is SHREC_LAYOUT and len(joints) != trial.rows.stop):
        raise InputError(f"{path} has {len(joints)} rows, but the dataset's list needs {trial.rows.stop}.")
    return joints[trial.rows.start : trial.rows.stop]


def write_skeletons(layout: Layout, folder: Path, sheared_mm: Joints) -> None:
    """The file of 3D joints appears last, and whole."""
    pixels = sheared_mm[..., :2] / sheared_mm[..., 2:] * (TRACKER.fx, TRACKER.fy)
    with replacing(folder / layout.world_name) as scratch:
        np.savetxt(folder / layout.image_name, pixels.reshape(len(pixels), -1).round(), "%d")
        np.savetxt(scratch, (sheared_mm / _STORED_TO_MM).reshape(len(sheared_mm), -1), "%.6f")


def depth_paths(layout: Layout, root: Path, trial: Trial) -> list[Path]:
    """By whichever of the dataset's names the first frame has."""
    folder, first = root / trial.folder, trial.rows[0]
    names = [name for name in layout.depth_names if (folder / name.format(first, first + 1)).is_file()]
    return [folder / (names or layout.depth_names)[0].format(row, row + 1) for row in trial.rows]


def unsheared(sheared_mm: Joints) -> Joints:
    """In the tracker's camera frame, where bones keep their length as the hand moves."""
    return sheared_mm - sheared_mm[..., 2:] * _CORNER


def to_depth_camera(sheared_mm: Joints) -> Joints:
    """At the same pixels and depths, in the frame of `CAMERA`."""
    return unsheared(sheared_mm) * np.array([TRACKER.fx / CAMERA.fx, TRACKER.fy / CAMERA.fy, 1], np.float32)


def from_depth_camera(joints_xyz_mm: Joints) -> Joints:
    centred = joints_xyz_mm * np.array([CAMERA.fx / TRACKER.fx, CAMERA.fy / TRACKER.fy, 1], np.float32)
    return centred + centred[..., 2:] * _CORNER


class SkeletonFiles:
    """The `Source` of a skeleton file, or of those below a folder. Each whole file is one of its frames."""

    def __init__(self, source: Path, is_sheared: bool) -> None:
        if not source.exists():
            raise InputError(f"{source} does not exist. Give a skeleton file or a folder of them.")
        columns, texts = 3 * len(SHREC22.joints), files_below(source, (".txt", ".csv", ".tsv")).items()
        # They are told from lists and 2D joints by their columns, or else by the datasets' name for them.
        found = {name: path for name, path in texts if "_world" in path.name.lower() or count_columns(path) == columns}
        self.files, self.is_sheared = {source.name: source} if source.is_file() else found, is_sheared
        if not self.files:
            raise InputError(f"{source} holds no skeleton file, which is text with {columns} numbers in each row.")
        self.names = list(self.files)

    def __iter__(self) -> Iterator[Frame | Unreadable]:
        for name, path in with_progress(list(self.files.items()), f"Recognising {len(self.files)} sequences"):
            try:
                yield Frame(name, None, read_world(path) if self.is_sheared else unsheared(read_world(path)))
            except InputError as error:
                yield Unreadable(name, error)
