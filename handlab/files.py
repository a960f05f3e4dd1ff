"""Finding a user's files."""

import os
from collections import Counter, deque
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PosixPath, WindowsPath
from typing import Any

from natsort import natsorted, ns

from handlab.errors import InputError
from handlab.outputs.ownership import PRIVATE_NAME, outputs_in

MAX_NAMES_OF_A_FOLDER = 64


def files_below(folder: Path, suffixes: tuple[str, ...], every_name: bool = False) -> dict[str, Path]:
    """By their paths from the folder, in natural order. `every_name` is as for `visible_files`."""
    paths = {
        path.relative_to(folder).as_posix(): path
        for path in visible_files(folder, every_name)
        if path.suffix.lower() in suffixes
    }
    return {name: paths[name] for name in natsorted(paths, alg=ns.PATH | ns.IGNORECASE)}


def visible_files(folder: Path, every_name: bool = False) -> Iterator[Path]:
    """Also behind links, and less handlab's own results.

    A folder with several names counts once, under its own, unless `every_name`.
    """
    pending, names, results = deque([folder] if folder.is_dir() else []), Counter[Path](), set[Path]()
    while pending:
        here = pending.popleft()
        names[real := here.resolve()] += 1
        if names[real] > 1 and not every_name:
            continue
        if names[real] > MAX_NAMES_OF_A_FOLDER:
            raise InputError(f"Links give {real} over {MAX_NAMES_OF_A_FOLDER} names below {folder}. Remove some.")
        _, folders, files = next(os.walk(here), (here, [], []))
        results.update(outputs_in(here) if PRIVATE_NAME in folders else ())
        folders_here, files_here = (
            [path for name in sorted(listed) if not name.startswith(".") and (path := here / name) not in results]
            for listed in (folders, files)
        )
        yield from files_here
        # Links wait until every real folder has been seen under its own name.
        pending.extendleft(path for path in reversed(folders_here) if not path.is_symlink())
        pending.extend(path for path in folders_here if path.is_symlink() and not _leads_back(path))


def _leads_back(link: Path) -> bool:
    return any(parent.resolve().is_relative_to(link.resolve()) for parent in link.absolute().parents)


def in_real_folder(path: Path) -> Path:
    """The same for each name that links to folders give a file. Stores that link equal files together keep theirs."""
    return path.parent.resolve() / path.name


class CaselessPath(PosixPath if os.name == "posix" else WindowsPath):  # type: ignore[misc]
    """A dataset's root. What is joined to it is spelt as on disk, where a copy has changed the letter case."""

    def __truediv__(self, name: Any) -> "CaselessPath":
        return CaselessPath(_on_disk(Path(self, name)))


def _on_disk(path: Path) -> Path:
    """A missing one stays missing."""
    if path.exists() or path.parent == path or not (parent := _on_disk(path.parent)).is_dir():
        return path
    names = _spellings(parent.absolute(), parent.stat().st_mtime_ns).get(path.name.lower(), [path.name])
    if len(names) > 1 and path.name not in names:
        raise InputError(f"{path} could be {names[0]} or {names[1]}. Remove one.")
    return parent / (path.name if path.name in names else names[0])


@lru_cache(maxsize=16)
def _spellings(folder: Path, changed_ns: int) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for name in sorted(path.name for path in folder.iterdir()):
        spellings.setdefault(name.lower(), []).append(name)
    return spellings


def matching(folder: Path, pattern: str) -> Iterator[Path]:
    """`glob` in any letter case, less the hidden names. The pattern may have no letter inside square brackets."""
    caseless = "".join(f"[{sign.lower()}{sign.upper()}]" if sign.isalpha() else sign for sign in pattern)
    return (path for path in folder.glob(caseless) if not path.name.startswith("."))
