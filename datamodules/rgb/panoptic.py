"""CMU Panoptic Hand, as it is downloaded or as NSRM's authors cropped it."""

from pathlib import Path
from typing import Any

import numpy as np

from datamodules.base import SPLITS, Split
from datamodules.catalogue import PANOPTIC
from datamodules.formats.json_labels import joint_table, json_labels
from datamodules.rgb.base import ImageDataModule, Splits, Subject
from handlab.errors import InputError
from handlab.skeletons import HAND21

ORIGINAL_NAME = "hands_v143_14817.json"
_JOINTS = len(HAND21.joints)
_PARTITIONS: dict[Split, str] = {"train": "train", "val": "valid", "test": "test"}


class PanopticDataModule(ImageDataModule):
    """14,817 right hands. No split is published with them.

    Args:
        split_seed: Of the shuffle that divides them 80/10/10, unless a partitions.json does.
    """

    usual_training_size = 11_853
    dataset, skeleton = PANOPTIC, HAND21

    def __init__(self, split_seed: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.split_seed = split_seed

    def read(self) -> Splits:
        subjects = _original(self.root) if (self.root / ORIGINAL_NAME).is_file() else _cropped(self.root)
        if (lists := self.root / "partitions.json").is_file():
            return Splits(_listed(lists, subjects), lists.name)
        names = sorted(subjects)
        # numpy promises that this older generator never changes.
        order = np.random.RandomState(self.split_seed).permutation(len(names))
        training = len(names) * 8 // 10
        parts = np.split(order, [training, (training + len(names)) // 2])
        divided = {
            split: [subjects[names[row]] for row in sorted(rows)] for split, rows in zip(SPLITS, parts, strict=True)
        }
        return Splits(divided, f"80/10/10 at random, seed {self.split_seed}")


def _original(root: Path) -> dict[str, Subject]:
    with json_labels(root / ORIGINAL_NAME, "Panoptic's list of hands") as content:
        tables = {
            root / record["img_paths"]: joint_table(record["joint_self"], _JOINTS, 3) for record in content["root"]
        }
    return {path.name: Subject.boxed(path, table[:, :2], table[:, 2] > 0) for path, table in tables.items()}


def _cropped(root: Path) -> dict[str, Subject]:
    with json_labels(root / "labels.json", "NSRM's labels by file name") as content:
        tables = {name: joint_table(joints, _JOINTS, 2) for name, joints in content.items()}
    return {name: Subject.boxed(root / "imgs" / name, table, np.ones(_JOINTS, bool)) for name, table in tables.items()}


def _listed(path: Path, subjects: dict[str, Subject]) -> dict[Split, list[Subject]]:
    with json_labels(path, "NSRM's lists train, valid and test") as content:
        if strays := [name for key in _PARTITIONS.values() for name in content[key] if name not in subjects]:
            raise InputError(f"it lists {strays[0]}, which has no labels.")
        return {split: [subjects[name] for name in dict.fromkeys(content[key])] for split, key in _PARTITIONS.items()}
