"""The datasets by name: where to get each, and whether it is here. This module imports nothing heavy."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from platformdirs import user_cache_path

from handlab.errors import InputError
from handlab.files import CaselessPath, matching

SIMULATED_MARK = "simulated.json"


@dataclass(frozen=True)
class Dataset:
    """What is known of a dataset without reading it.

    Attributes:
        source: How to get it.
        tree: What its root holds.
        landmarks: Patterns, any of which matches something in its root.
        datamodule: The name of its class in `datamodules`.
        simulator: The function that writes it, as `module:name`, where there is one.
        depth_datamodule: Its class for depth frames, where `datamodule` gives sequences of skeletons.
    """

    name: str
    summary: str
    source: str
    tree: str
    landmarks: tuple[str, ...]
    datamodule: str
    simulator: str | None = None
    depth_datamodule: str | None = None
    has_depth: bool = True

    def open(self, **settings: Any) -> Any:
        """Its depth frames or its photos."""
        return resolve_name(f"datamodules:{self.depth_datamodule or self.datamodule}")(**settings)

    def simulate(self, root: Path, **settings: int) -> None:
        if self.simulator is None:
            raise InputError(f"The dataset {self.name} has no simulator.")
        simulator = resolve_name(self.simulator)
        if strays := sorted(settings.keys() - signature(simulator).parameters.keys()):
            raise InputError(f"{self.name}'s simulator has no {strays[0].replace('_', '-')}. Leave that out.")
        simulator(root, **settings)

    def default_root(self) -> Path:
        return Path(os.environ.get("HANDLAB_DATA") or "data") / self.name

    def find(self, root: str | Path | None = None) -> Path | None:
        """The dataset's root, which an unpacked archive may have put up to two levels below `root`."""
        start = CaselessPath(root or self.default_root()).expanduser()
        for depth in ("", "*/", "*/*/"):
            folders = sorted(start.glob(depth)) if depth else [start]
            found = [f for f in folders if any(next(matching(f, landmark), None) for landmark in self.landmarks)]
            if len(found) > 1:
                raise InputError(f"{start} holds several copies of {self.name}: {found[0]} and {found[1]}. Name one.")
            if found:
                return found[0]
        return None

    def locate(self, root: str | Path | None = None) -> Path:
        """`find`, or an error that says how to get the dataset."""
        if (found := self.find(root)) is None:
            raise InputError(self.missing_message(root))
        return found

    def missing_message(self, root: str | Path | None = None) -> str:
        root = root or self.default_root()
        return f"The dataset {self.name} is not in {root}. {self.source}\nExpected:\n  {root}/\n{self.tree}"


NYU = Dataset(
    "nyu",
    "NYU Hand Pose: depth from three views, with labels",
    "Download it from https://jonathantompson.github.io/NYU_Hand_Pose_Dataset.htm and unpack it there.",
    "    train/  joint_data.mat  depth_1_0000001.png ...\n"
    "    test/   joint_data.mat  depth_1_0000001.png ... depth_3_0008252.png",
    ("train/joint_data.mat", "test/joint_data.mat", "train/depth_1_*", "test/depth_1_*"),
    "NYUDataModule",
    "datamodules.simulate.nyu:simulate_nyu",
)
ICVL = Dataset(
    "icvl",
    "ICVL Hand Posture: close-range depth, with labels",
    "Download its training and testing archives from https://labicvl.github.io/hand.html and unpack them there.",
    "    Training/  labels.txt  Depth/201403121135/image_0000.png ...\n"
    "    Testing/   test_seq_1.txt  test_seq_2.txt  Depth/test_seq_1/image_0000.png ...\n"
    "  or one Depth/ beside train.txt, test_seq_1.txt and test_seq_2.txt",
    ("Training/labels.txt", "Testing/test_seq_1.txt", "test_seq_1.txt"),
    "ICVLDataModule",
    "datamodules.simulate.icvl:simulate_icvl",
)
MSRA = Dataset(
    "msra",
    "MSRA15 Hand Gesture: segmented depth of nine subjects, with labels",
    "Unpack it there. https://github.com/geliuhao/CVPR2016_HandPoseEstimation/issues/4 has links to the archive.",
    "    P0/ ... P8/  1/ ... Y/  joint.txt  000000_depth.bin ...",
    ("P[0-8]/*/joint.txt",),
    "MSRADataModule",
    "datamodules.simulate.msra:simulate_msra",
)
BIGHAND = Dataset(
    "bighand",
    "BigHand2.2M or its HANDS 2017 part: depth with labels from magnetic sensors",
    "Ask its authors at Imperial College London for access, and unpack it there. A pose bank needs only the labels.",
    "    training/  Training_Annotation.txt  images/image_D00000001.png ...\n"
    "  or full_annotation/Subject_1/*.txt beside Subject_1/1 75/image_D00000000.png ...",
    ("training/Training_Annotation.txt", "Training_Annotation.txt", "full_annotation/Subject_*"),
    "BigHandDataModule",
    "datamodules.simulate.bighand:simulate_bighand",
)
SHREC = Dataset(
    "shrec",
    "SHREC'17: gestures of 28 subjects, as skeletons and depth",
    "Download it from http://www-rech.telecom-lille.fr/shrec2017-hand/ and unpack it there.",
    "    train_gestures.txt  test_gestures.txt\n"
    "    gesture_1/finger_1/subject_1/essai_1/  skeletons_world.txt  0_depth.png ...",
    ("train_gestures.txt", "test_gestures.txt"),
    "SHRECDataModule",
    "datamodules.simulate.gestures:simulate_shrec",
    "SHRECDepthDataModule",
)
DHG = Dataset(
    "dhg",
    "DHG-14/28: gestures of 20 subjects, as skeletons and depth",
    "Download it from http://www-rech.telecom-lille.fr/DHGdataset/ and unpack it there.",
    "    informations_troncage_sequences.txt\n"
    "    gesture_1/finger_1/subject_1/essai_1/  skeleton_world.txt  depth_1.png ...",
    ("informations_troncage_sequences.txt",),
    "DHGDataModule",
    "datamodules.simulate.gestures:simulate_dhg",
    "DHGDepthDataModule",
)
DEPTH_FOLDER = Dataset(
    "depth-folder",
    "your own depth frames, with no labels",
    "Save your camera's frames there.",
    "    any names and subfolders, as 16-bit .png or .tiff, .npy or .h5",
    ("*",),
    "DepthFolderDataModule",
    "datamodules.simulate.recording:simulate_recording",
)
LABELLED_DEPTH = Dataset(
    "labelled-depth",
    "your own depth frames, with a table of their joints",
    "Save your camera's frames there, with their labels.",
    "    joints.csv  camera.json  and frames, as for depth-folder",
    ("joints.csv",),
    "LabelledDepthDataModule",
)
PANOPTIC = Dataset(
    "panoptic",
    "CMU Panoptic Hand: colour photos of right hands, with 2D labels",
    "Download hand143_panopticdb from http://domedb.perception.cs.cmu.edu/handdb.html and unpack it there.",
    "    hands_v143_14817.json  imgs/00000000.jpg ...\n"
    "  or NSRM's crops: labels.json  imgs/ ...  and any partitions.json",
    ("hands_v143_14817.json", "labels.json"),
    "PanopticDataModule",
    "datamodules.simulate.panoptic:simulate_panoptic",
    has_depth=False,
)
KEYPOINTS = Dataset(
    "keypoints",
    "your own photos of hands, with 21 keypoints in the COCO or YOLO pose format",
    "Export your labelled photos there.",
    "    images/train/NAME.jpg  labels/train/NAME.txt  images/val/ ...\n  or photos, with a COCO .json for each split",
    ("*",),
    "KeypointsDataModule",
    has_depth=False,
)
MPII = Dataset(
    "mpii",
    "MPII Human Pose: colour photos of people, with 2D labels",
    "Download its images and annotations from http://human-pose.mpi-inf.mpg.de/ and unpack them there.",
    "    images/000001163.jpg ...\n    annot/train.json  annot/valid.json,  or mpii_human_pose_v1_u12_1.mat",
    (
        "annot/train.json",
        "annot/valid.json",
        "annotations/mpii_*.json",
        "mpii_human_pose_v1_u12_1.mat",
        "mpii_human_pose*/*u12_1.mat",
    ),
    "MPIIDataModule",
    "datamodules.simulate.mpii:simulate_mpii",
    has_depth=False,
)
HUMANEVA = Dataset(
    "humaneva",
    "HumanEva-I: videos of people from calibrated cameras, with motion capture",
    "Register at http://humaneva.is.tue.mpg.de/, unpack its archives there, and then its update of the .ofs files.",
    "    S1/ S2/ S3/  Image_Data/Walking_1_(C1).avi ...  Sync_Data/  Calibration_Data/  Mocap_Data/",
    ("S[1-3]/Image_Data",),
    "HumanEvaDataModule",
    "datamodules.simulate.humaneva:simulate_humaneva",
    has_depth=False,
)
DATASETS = {
    dataset.name: dataset
    for dataset in (
        NYU,
        ICVL,
        MSRA,
        BIGHAND,
        SHREC,
        DHG,
        DEPTH_FOLDER,
        LABELLED_DEPTH,
        PANOPTIC,
        KEYPOINTS,
        MPII,
        HUMANEVA,
    )
}


def dataset_named(name: str) -> Dataset:
    if name.lower() not in DATASETS:
        raise InputError(f"There is no dataset {name!r}. The datasets are {', '.join(DATASETS)}.")
    return DATASETS[name.lower()]


def own_dataset(name: str) -> Dataset:
    """One that the user's own DataModule reads. All that is known of it is its name."""
    source = f"It is not one of handlab's own, which are {', '.join(DATASETS)}."
    return Dataset(name, "your own dataset", source, "    whatever its DataModule reads", ("*",), "")


def dataset_of(class_path: str) -> Dataset | None:
    """The dataset that one of our DataModules reads. Each class's name starts with that of the dataset's main one."""
    package, _, name = class_path.rpartition(".")
    ours = DATASETS.values() if package.partition(".")[0] in ("", "datamodules") else ()
    return next((dataset for dataset in ours if name.startswith(dataset.datamodule.removesuffix("DataModule"))), None)


def is_simulated(root: Path) -> bool:
    return (root / SIMULATED_MARK).is_file()


def cache_folder() -> Path:
    return Path(os.environ.get("HANDLAB_CACHE") or user_cache_path("handlab"))


def fingerprint(paths: Iterable[Path], below: Path | None = None) -> str:
    """Changes when any of the files is renamed, resized or rewritten, or moved within `below`. It reads none."""
    digest = hashlib.sha256()
    for path in paths:
        name, status = path.relative_to(below).as_posix() if below else path.name, path.stat()
        digest.update(os.fsencode(f"{name}\0{status.st_size}\0{status.st_mtime_ns}\0"))
    return digest.hexdigest()
