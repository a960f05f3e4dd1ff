"""Listing a user's files, and writing ours so that an interruption never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from natsort import natsorted, ns

from handlab.errors import InputError


def files_below(folder: Path, suffixes: tuple[str, ...], every_name: bool = False) -> dict[str, Path]:
    """By their paths from the folder, in natural order. `every_name` is as for `visible_files`."""
    paths = {
        path.relative_to(folder).as_posix(): path
        for path in visible_files(folder, every_name)
        if path.suffix.lower() in suffixes
    }
    return {name: paths[name] for name in natsorted(paths, alg=ns.PATH | ns.IGNORECASE)}


def visible_files(folder: Path, every_name: bool = False) -> Iterator[Path]:
    """Also behind links. A folder with several names counts once, under its own, unless `every_name`."""
    inside, found = folder.resolve(), {}
    for top, folders, files in os.walk(folder, followlinks=True):
        here = Path(top)
        folders[:] = sorted(name for name in folders if not (name.startswith(".") or _leads_back(here / name)))
        identity = here if every_name else here.resolve()
        if identity not in found or identity == inside / here.relative_to(folder):
            found[identity] = here, files
    return (here / name for here, files in found.values() for name in files if not name.startswith("."))


def _leads_back(folder: Path) -> bool:
    above = folder.absolute().parents if folder.is_symlink() else ()
    return any(parent.resolve().is_relative_to(folder.resolve()) for parent in above)


def in_real_folder(path: Path) -> Path:
    """The same for each name that links to folders give a file. Stores that link equal files together keep theirs."""
    return path.parent.resolve() / path.name


def on_disk(path: Path) -> Path:
    """As it is spelt there, where a copy has changed the letter case. A missing one stays missing."""
    if path.exists() or path.parent == path or not (parent := on_disk(path.parent)).is_dir():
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block finishes.

    The scratch name is always the same, so what a killed process left behind is reused and not piled up.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def require_empty(folder: Path) -> None:
    """It may also be missing, or hold hidden files."""
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(f"{folder} is not empty. Give a new folder, so that nothing is overwritten.")
