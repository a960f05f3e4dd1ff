"""MPII Human Pose, from the common JSON lists or the original MATLAB file."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from datamodules.catalogue import MPII
from datamodules.formats.binary import read_binary
from datamodules.formats.json_labels import joint_table, json_labels
from datamodules.rgb.base import ImageDataModule, Splits, Subject, held_out
from handlab.errors import InputError, reading
from handlab.files import matching
from handlab.sensing.photo_crops import PhotoWindow
from handlab.skeletons import BODY15, MPII16

MAT_NAME = "mpii_human_pose_v1_u12_1.mat"
HEIGHT_PX, LOWER_PX, HEAD_PX = 200, 15, 25  # at a scale of 1: the person, the crop below the annotated centre, the head
_LISTS = (("annot/train.json", "annot/valid.json"), ("annotations/mpii_train.json", "annotations/mpii_val.json"))
_JOINTS, _KEPT = len(MPII16.joints), MPII16.indices(BODY15.joints)


class MPIIDataModule(ImageDataModule):
    """HumanEva's 15 joints: all but the upper neck. MPII withholds its test labels, so its valid list is the test."""

    usual_training_size = 22_246
    dataset, skeleton = MPII, BODY15
    splits_share_photos = True  # the usual lists divide people, not photos

    def read(self) -> Splits:
        photos = self.root / "images"
        for names in _LISTS:
            paths = [self.root / name for name in names]
            if any(map(Path.is_file, paths)):
                train, test = (_listed(path, photos) if path.is_file() else [] for path in paths)
                return Splits({"train": train, "val": [], "test": test}, f"{names[0]}, and {names[1]} as the test")
        train, test = held_out(_released(next(matching(self.root, f"**/{MAT_NAME}")), photos))
        return Splits({"train": train, "val": [], "test": test}, "a tenth of the training photos is the test")


def _subject(
    photo: Path, joints_uv: np.ndarray, labelled: np.ndarray, centre_uv: Any, scale: float, head_px: float
) -> Subject:
    """MPII counts pixels from 1."""
    u, v, scale = joint_table([*centre_uv, scale], 1, 3)[0].tolist()
    box = PhotoWindow(u - 1, v - 1 + LOWER_PX * scale * (u != -1), HEIGHT_PX * scale)
    return Subject(photo, (joints_uv[_KEPT] - 1).astype(np.float32), labelled[_KEPT], box, head_px)


def _listed(path: Path, photos: Path) -> list[Subject]:
    with json_labels(path, "a list of MPII's people") as people:
        return [
            _subject(
                photos / person["image"],
                joint_table(person["joints"], _JOINTS, 2),
                joint_table(person["joints_vis"], _JOINTS, 1)[:, 0] > 0,
                person["center"],
                person["scale"],
                HEAD_PX * person["scale"],
            )
            for person in people
        ]


def _released(path: Path, photos: Path) -> list[Subject]:
    with reading(path):
        content = read_binary(path, variable_names=["RELEASE"], squeeze_me=True, struct_as_record=False)
        if (release := content.get("RELEASE")) is None:
            raise InputError("it has no RELEASE, so it is not MPII's file of labels.")
        entries = zip(np.atleast_1d(release.annolist), np.atleast_1d(release.img_train), strict=True)
        return [
            person
            for entry, is_public in entries
            if is_public
            for person in people_in(entry, photos / entry.image.name)
        ]


def people_in(entry: Any, photo: Path) -> Iterator[Subject]:
    """Those of one `annolist` entry who have labels. Any field may be missing, empty, or one item and not a list."""
    for person in np.atleast_1d(getattr(entry, "annorect", ())):
        points = np.atleast_1d(getattr(getattr(person, "annopoints", None), "point", ()))
        if len(points) and hasattr(getattr(person, "objpos", None), "x"):
            joints_uv, labelled = np.zeros((_JOINTS, 2)), np.zeros(_JOINTS, bool)
            for point in points:
                joints_uv[int(point.id)], labelled[int(point.id)] = (point.x, point.y), True
            head_px = 0.6 * math.dist((person.x1, person.y1), (person.x2, person.y2))
            yield _subject(photo, joints_uv, labelled, (person.objpos.x, person.objpos.y), person.scale, head_px)
