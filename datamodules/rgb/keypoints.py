"""A user's own photos of hands, labelled in the COCO or YOLO pose format."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from datamodules.base import SPLITS, Split
from datamodules.catalogue import KEYPOINTS
from datamodules.formats.json_labels import joint_table, json_labels, shaped_as
from datamodules.formats.tables import NoRowsError, read_lines, read_rows
from datamodules.rgb.base import ImageDataModule, Splits, Subject, held_out
from handlab.errors import InputError, naming
from handlab.files import files_below, in_real_folder
from handlab.sensing.photos import PHOTO_SUFFIXES, photo_size
from handlab.skeletons import DIGITS, HAND21

Labelled = Iterator[tuple[Split | None, Subject]]
_JOINTS = len(HAND21.joints)
_WHOLE_BODY = {"lefthand_kpts": "lefthand_valid", "righthand_kpts": "righthand_valid"}
_DIGIT_NAMES = {"forefinger": "index", "little": "pinky"}
_REVERSED = [0, *(joint for chain in DIGITS.values() for joint in HAND21.indices(chain[::-1]))]
_CLEAR_SHARE = 0.8
_log = logging.getLogger(__name__)
_BOX_COLUMNS = 5  # YOLO's class and box
_FARTHEST_SHARE = 3.0  # of the photo's side; a joint may lie a little outside it
_SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def read_keypoints(root: Path) -> Labelled:
    """Each hand, with the split that its folder or its list names, if any does."""
    photos = _Photos(root)
    parsed = ((name, path, _coco_in(path)) for name, path in files_below(root, (".json",)).items())
    if coco := [(name, path, content) for name, path, content in parsed if content]:
        return (
            hand
            for name, path, content in coco
            for hand in _base_to_tip(_read_coco(path, content, _split_in(name), photos), path)
        )
    return _base_to_tip(_read_yolo(root, photos), root)


def _split_in(name: str) -> Split | None:
    """By the last such word in a path: `labels/val`, `train2017`, `hands_test.json`."""
    words = re.findall("[a-z]+", name.lower())
    return next((_SPLIT_WORDS[word] for word in reversed(words) if word in _SPLIT_WORDS), None)


class _Photos:
    """Finds the photo that a label means, though the label was written on another computer."""

    def __init__(self, root: Path) -> None:
        self.root, self.paths = root, files_below(root, PHOTO_SUFFIXES, every_name=True)
        self._by_file_name = defaultdict(list)
        for name in self.paths:
            self._by_file_name[PurePosixPath(name.lower()).name].append(name)

    def find(self, written: str, split: Split | None) -> Path:
        parts = PurePosixPath(written.replace("\\", "/").lower()).parts[::-1]

        def likeness(name: str) -> tuple[int, bool]:
            same = [a == b for a, b in zip(parts, name.lower().split("/")[::-1], strict=False)]
            return [*same, False].index(False), _split_in(name.rpartition("/")[0]) == split

        ranked = sorted(self._by_file_name[parts[0]] if parts else [], key=likeness, reverse=True)
        if not ranked:
            raise InputError(f"it names the photo {written}, which is not below {self.root}.")
        best, *others = ranked
        for rival in takewhile(lambda name: likeness(name) == likeness(best), others):
            if not self.paths[rival].samefile(self.paths[best]):
                raise InputError(f"it names the photo {written}, which could be {best} or {rival}.")
        return self.paths[best]


def _coco_in(path: Path) -> Any:
    """Its content, or None for JSON of another kind, such as COCO's boxes alone."""
    with json_labels(path, "JSON") as content:
        entries = content.get("annotations") if isinstance(content, dict) else None
        entries = [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
        return content if any(key in entry for entry in entries for key in ("keypoints", *_WHOLE_BODY)) else None


def _read_coco(path: Path, content: Any, split: Split | None, photos: _Photos) -> Labelled:
    with shaped_as(path, "a COCO keypoints file"):
        names = {image["id"]: image["file_name"] for image in content["images"]}
        orders = {kind["id"]: _order(kind.get("keypoints", ())) for kind in content.get("categories", ())}
        for entry in content["annotations"]:
            for table in _hands_in(entry, orders.get(entry.get("category_id"), slice(None))):
                photo = photos.find(names[entry["image_id"]], split)
                folders = photo.parent.relative_to(photos.root).as_posix()
                yield split or _split_in(folders), Subject.boxed(photo, table[:, :2], table[:, 2] > 0)


def _hands_in(entry: dict[str, Any], order: Any) -> list[np.ndarray]:
    """An annotation is one hand, or in COCO-WholeBody a person with up to two."""
    if int(entry.get("iscrowd") or 0):
        return []
    if _WHOLE_BODY.keys() & entry.keys():
        keys = [key for key, flag in _WHOLE_BODY.items() if entry.get(key) and entry.get(flag, True)]
        return [joint_table(entry[key], _JOINTS, 3) for key in keys]
    return [joint_table(entry["keypoints"], _JOINTS, 3)[order]] if entry.get("keypoints") else []


def _order(names: Sequence[str]) -> Any:
    """Joints that have MediaPipe's names, or mmpose's numbered ones, may come in any order."""
    ours = [_our_name(name) for name in names]
    return [ours.index(joint) for joint in HAND21.joints] if sorted(ours) == sorted(HAND21.joints) else slice(None)


def _our_name(name: str) -> str:
    digit, *parts = [word for word in re.findall(r"[a-z]+|\d+", name.lower()) if word != "finger"] or [""]
    digit = _DIGIT_NAMES.get(digit, digit)
    if digit in DIGITS and parts in (["1"], ["2"], ["3"], ["4"]):
        return DIGITS[digit][int(parts[0]) - 1]
    return "_".join([digit, *parts])


def _base_to_tip(labelled: Labelled, source: Path) -> Labelled:
    """RHD's digits run from tip to base under the usual names. The thumb tells: its base lies beside the wrist."""
    hands, ends = list(labelled), HAND21.indices(("wrist", "thumb_cmc", "thumb_tip"))
    thumbs = np.reshape([hand.joints_uv[ends] for _, hand in hands if hand.labelled[ends].all()], (-1, 3, 2))
    to_base, to_tip = np.linalg.norm(thumbs[:, 1:] - thumbs[:, :1], axis=2).T
    if not len(thumbs) or np.mean(to_tip < to_base) < _CLEAR_SHARE:
        return iter(hands)
    _log.warning("The digits in %s run from tip to base, so they are read the other way round.", source)
    return (
        (split, hand._replace(joints_uv=hand.joints_uv[_REVERSED], labelled=hand.labelled[_REVERSED]))
        for split, hand in hands
    )


def _read_yolo(root: Path, photos: _Photos) -> Labelled:
    texts = {name.lower(): path for name, path in files_below(root, (".txt",), every_name=True).items()}
    labels: dict[Path, Path] = {}
    for name, photo in photos.paths.items():
        beside = str(PurePosixPath(name.lower()).with_suffix(".txt"))
        apart = "/labels/".join(f"/{beside}".rsplit("/images/", 1))[1:]
        if label := texts.get(apart) or texts.get(beside):
            if label in labels:
                raise InputError(f"{label} could be the labels of {labels[label].name} or of {photo.name}. Rename one.")
            labels[label] = photo
    if not labels:
        raise InputError(f"{root} has neither a COCO file with keypoints nor a labels/NAME.txt for an images/NAME.jpg.")
    listed = _listed_splits([path for path in texts.values() if path not in labels], photos)
    pairs = {}
    for label, photo in labels.items():
        by_folder = _split_in(photo.parent.relative_to(root).as_posix())
        for split in listed.get(photo, ()) if listed else [by_folder]:
            pairs[split, in_real_folder(photo)] = label, photo  # links can give one photo several names
    return ((split, hand) for (split, _), pair in pairs.items() for hand in _yolo_hands(*pair))


def _listed_splits(texts: Sequence[Path], photos: _Photos) -> dict[Path, set[Split]]:
    """From lists of photos, such as train.txt."""
    listed = defaultdict(set)
    for path in texts:
        if split := _split_in(path.stem):
            for name in (line.strip() for _, line in read_lines(path)):
                if name.lower().endswith(PHOTO_SUFFIXES):
                    with naming(path):
                        listed[photos.find(name, split)].add(split)
    return listed


def _yolo_hands(path: Path, photo: Path) -> Iterator[Subject]:
    try:
        rows = read_rows(path)[:, _BOX_COLUMNS:]
    except NoRowsError:  # a photo with no hand
        return
    if rows.shape[1] not in (2 * _JOINTS, 3 * _JOINTS):
        raise InputError(
            f"{path} has {rows.shape[1]} numbers after the class and the box, and {_JOINTS} joints need "
            f"{3 * _JOINTS}, or {2 * _JOINTS} with no flags."
        )
    for table in rows.reshape(len(rows), _JOINTS, -1):
        labelled = table[:, 2] > 0 if table.shape[1] == 3 else table.max(1) > 0
        if (np.abs(table[labelled, :2]) > _FARTHEST_SHARE).any():
            raise InputError(f"{path} seems to be in pixels. YOLO's coordinates are shares of the width and height.")
        yield Subject.boxed(photo, table[:, :2] * photo_size(photo), labelled)


class KeypointsDataModule(ImageDataModule):
    """A COCO keypoints or YOLO pose folder of 21-joint hands.

    With no test split, its validation split is the test. A split that is then lacking is cut from the training photos.
    """

    dataset, skeleton = KEYPOINTS, HAND21

    def read(self) -> Splits:
        given: dict[Split | None, list[Subject]] = {split: [] for split in (*SPLITS, None)}
        for split, subject in read_keypoints(self.root):
            given[split].append(subject)
        if given[None] and (given["train"] or given["val"] or given["test"]):
            raise InputError(
                f"{given[None][0].photo} is in no split, and other photos are. "
                "Put train, val or test in the name of its folder, or of its COCO file."
            )
        train, val, test = given["train"] or given[None], given["val"], given["test"]
        steps = ["the folder's own"] if val or test else []
        if val and not test:
            test, val = val, []
            steps.append("its val is the test")
        if not test:
            train, test = held_out(train)
            steps.append("a tenth of the photos is the test")
        if not val:
            train, val = held_out(train)
            steps.append("a tenth of train validates")
        return Splits({"train": train, "val": val, "test": test}, "; ".join(steps))
