"""The files that a stage's settings name, as stamps that change when the files do."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from datamodules.catalogue import LABELLED_DEPTH, cache_folder, dataset_of, fingerprint
from handlab.errors import InputError
from handlab.files import visible_files
from handlab.methods.weight_files import PACKAGED, PACKAGED_FILE, weights_in
from handlab.outputs.tables import FRAMES_NAME, JOINTS_NAME
from handlab.training.configs import Settings

# Any setting may name a file. These must, unless they have one of the words below.
_PATHS = {
    "data.labels",
    "model.backbone_weights",
    "model.beside",
    "model.mano",
    "model.style_transfer.weights",
    "model.synthesis.bank",
    "model.task",
    "model.translator",
    "model.weights",
}
_WORDS = ("imagenet", "random", "null")
_NAMES_A_FOLDER = re.compile(r"(root|dir|folder|path|weights)s?$")


class InputStamps:
    """Each file is looked at once. A dataset counts by its files' paths, sizes and times, and all else by content."""

    def __init__(self) -> None:
        self._of_folder, self._of_file = cache(folder_stamp), cache(_checksum)

    def stamped(self, settings: Settings) -> Settings:
        """The settings with a stamp in place of each path, so that where a file lies does not matter."""
        stamped = {name: self._stamped(name, value) for name, value in settings.items() if name != "data.root"}
        if (root := data_root(settings)) and dataset_of(str(settings.get("data.class_path"))) is LABELLED_DEPTH:
            # A folder's stamp passes over handlab's own results, which these may have begun as.
            tables = filter(Path.is_file, (root / JOINTS_NAME, root / FRAMES_NAME))
            stamped["data.labels"] = list(map(self._of_file, tables))
        return stamped | ({"data.root": self._of_folder(root)} if root else {})

    def _stamped(self, name: str, value: Any) -> Any:
        if not name.startswith(("model.", "data.")) or name.endswith("class_path") or "cache" in name:
            return value
        if isinstance(value, list):
            return [self._stamped(name, item) for item in value]
        if not isinstance(value, str) or value in _WORDS:
            return value
        path = os.path.expanduser(PACKAGED_FILE if value == PACKAGED else value)  # noqa: PTH111 (it may be any text)
        if os.path.isfile(path):  # noqa: PTH113
            return self._of_file(Path(path))
        # A plain word, as in `train_on: test`, may be a folder's name by chance.
        if os.path.isdir(path) and (name in _PATHS or _NAMES_A_FOLDER.search(name) or "/" in value):  # noqa: PTH112
            return self._of_file(weights) if (weights := weights_in(Path(path))) else self._of_folder(Path(path))
        if name in _PATHS:
            raise InputError(f"{value} does not exist, and a stage needs it as its {name}.")
        return value


def data_root(settings: Settings) -> Path | None:
    """Where the stage's dataset is, whether a setting names it or it is in its default place."""
    given = None if settings.get("data.root") in (None, "null") else Path(str(settings["data.root"])).expanduser()
    dataset = dataset_of(str(settings.get("data.class_path")))
    return (dataset and dataset.find(given)) or given


def dataset_files(root: Path) -> list[Path]:
    cached = cache_folder().absolute()
    is_inside = cached != root.absolute() and cached.is_relative_to(root.absolute())
    files = (path for path in visible_files(root) if not (is_inside and path.absolute().is_relative_to(cached)))
    return [root] if root.is_file() else sorted(filter(Path.is_file, files))


def folder_stamp(root: Path) -> str:
    return fingerprint(dataset_files(root), below=root)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
