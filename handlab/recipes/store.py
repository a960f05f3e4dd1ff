"""Finds each stage's folder. Earlier work is reused only if its settings, its files and its code are the same."""

import filecmp
import hashlib
import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Literal

from natsort import natsorted

from handlab.errors import InputError
from handlab.outputs.atomic import write_text
from handlab.outputs.records import read_record, write_record
from handlab.recipes.code import Checksums, SourceCode
from handlab.recipes.format_1 import UnkeyedStages
from handlab.recipes.inputs import InputStamps
from handlab.recipes.ranks import is_launched_as_many
from handlab.recipes.schema import Verb
from handlab.recipes.stages import RECORD_NAME, Stage, is_incidental
from handlab.training.configs import Settings

OnChange = Literal["stop", "reuse", "redo"]
STAGES_NAME, _ORIGIN_NAME = "stages", "origin.json"
_UNRECORDED = ("handlab, since a release that kept no record of its code",)
_SHOWN = 3


class StageStore:
    """The stages in one `--out` folder. Each has an origin.json with its key and the checksums of its code.

    Args:
        shared: Other such folders, whose finished stages are copied in place of running them.
    """

    def __init__(self, out: Path, shared: Sequence[Path] = ()) -> None:
        if strays := [folder for folder in shared if not (folder / STAGES_NAME).is_dir()]:
            raise InputError(f"--share takes the --out folders of earlier commands, and {strays[0]} has no stages.")
        self._shared = [folder / STAGES_NAME for folder in shared]
        self.home, self.code, self._stamps = out / STAGES_NAME, SourceCode(), InputStamps()
        self._unkeyed = UnkeyedStages(self.home)
        self._origins: defaultdict[str, dict[Path, dict[str, Any]]] = defaultdict(dict)
        for path in natsorted(self.home.glob(f"*/{_ORIGIN_NAME}"), key=lambda path: path.parent.name):
            origin = read_record(path)
            self._origins[origin["key"]][path.parent] = origin

    def stage(
        self,
        name: str,
        verb: Verb,
        settings: Settings,
        parent: Stage | None = None,
        helpers: Mapping[str, Stage] | None = None,
        redo: bool = False,
    ) -> Stage:
        """With `redo`, work by other code is left where it is, and the stage gets a new folder."""
        stage = Stage(name, verb, settings, "", self.home, parent, helpers or {})
        stage = replace(stage, key=self._key(stage))
        attempts = sorted(self._attempts(stage), key=lambda found: (not found.changed_code, found.is_accepted))
        if attempts and not (redo and attempts[-1].changed_code):
            return attempts[-1]
        stem = f"{name}-seed{settings.get('seed_everything', 0)}-{stage.key[:10]}"
        folders = (self.home / f"{stem}{f'-{number}' if number > 1 else ''}" for number in count(1))
        return replace(stage, folder=next(folder for folder in folders if folder not in self._origins[stage.key]))

    def record_origin(self, stage: Stage, code: Checksums) -> None:
        """Note the code that begins a stage, or that the user has accepted in place of the code that began it."""
        begun_with = self._origins[stage.key].get(stage.folder, {}).get("code") if stage.changed_code else code
        origin = {"key": stage.key, "code": begun_with, "accepted": code if stage.changed_code else None}
        write_record(stage.folder / _ORIGIN_NAME, origin)

    def copy_shared(self, stages: Sequence[Stage]) -> None:
        """Without their checkpoints, which a finished stage no longer needs."""
        if self._shared and is_launched_as_many():
            raise InputError("--share cannot go with a launcher, whose processes would not agree on what is finished.")
        for stage in stages:
            if not stage.is_finished and (twin := self.twin_of(stage)):
                print(f"== Copying {twin}")
                leave_out = shutil.ignore_patterns("checkpoints", "slurm*", ".*", RECORD_NAME)
                shutil.copytree(twin, stage.folder, ignore=leave_out, dirs_exist_ok=True)
                write_text(stage.folder / RECORD_NAME, (twin / RECORD_NAME).read_text(encoding="utf-8"))

    def twin_of(self, stage: Stage) -> Path | None:
        """A shared stage with the same key and today's code, which was made from the very same earlier stages."""

        def is_twin(ours: Stage, home: Path) -> bool:
            theirs = home / ours.folder.name
            if not ((theirs / RECORD_NAME).is_file() and (theirs / _ORIGIN_NAME).is_file()):
                return False
            if ours.is_finished:
                outputs = (str(path.relative_to(ours.folder)) for path in ours.folder.glob("*/*.safetensors"))
                return not any(filecmp.cmpfiles(ours.folder, theirs, [RECORD_NAME, *outputs], shallow=False)[1:])
            origin = read_record(theirs / _ORIGIN_NAME)
            is_current = bool(origin["code"]) and not self.code.changed_since(origin["code"])
            return origin["key"] == ours.key and is_current and ours.last_checkpoint is None

        homes = (home for home in self._shared if all(is_twin(each, home) for each in stage.lineage))
        return next((home / stage.folder.name for home in homes), None)

    def _key(self, stage: Stage) -> str:
        own = {name: value for name, value in stage.settings.items() if not is_incidental(name)}
        stamped = self._stamps.stamped({name: value for name, value in own.items() if name not in stage.sources})
        stamped |= {setting: source.folder.name for setting, source in stage.sources.items()}
        return hashlib.sha256(
            json.dumps([stage.name, stage.verb, stamped], sort_keys=True, default=str).encode()
        ).hexdigest()

    def _attempts(self, stage: Stage) -> Iterator[Stage]:
        """Oldest first."""
        if (folder := self._unkeyed.folder_of(stage)) and _has_work(replace(stage, folder=folder)):
            yield replace(stage, folder=folder, changed_code=_UNRECORDED)
        for folder, origin in self._origins[stage.key].items():
            changed = tuple(self.code.changed_since(origin["code"])) if origin["code"] else _UNRECORDED
            is_accepted = bool(origin["accepted"]) and not self.code.changed_since(origin["accepted"])
            found = replace(stage, folder=folder, changed_code=changed, is_accepted=is_accepted)
            yield found if _has_work(found) else replace(stage, folder=folder)


def require_a_choice(stages: Sequence[Stage], on_change: OnChange) -> None:
    """Stop where work by other code would be reused, unless the user has said to."""
    if on_change == "stop" and (doubtful := [stage for stage in stages if stage.needs_a_choice]):
        changes = list(dict.fromkeys(change for stage in doubtful for change in stage.changed_code))
        raise InputError(
            f"The code behind {len(doubtful)} stage(s) has changed since they ran: {_some(changes)}. "
            f"They are {_some([stage.folder.name for stage in doubtful])}.\n"
            "Add --reuse to keep their results, or --redo to run them again. Neither deletes anything."
        )


def unlisted_stages(out: Path) -> list[str]:
    """The folder of stages, if it is ours."""
    return [STAGES_NAME] if any(out.glob(f"{STAGES_NAME}/*-seed*-??????????")) else []


def _has_work(stage: Stage) -> bool:
    is_begun = stage.verb == "regenerate" and any(path.is_dir() for path in stage.folder.iterdir())
    return stage.is_finished or stage.last_checkpoint is not None or is_begun


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")
