"""Listing a user's files, and writing ours so that an interruption never leaves half of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from natsort import natsorted, ns

from handlab.errors import InputError


def files_below(folder: Path, suffixes: tuple[str, ...]) -> dict[str, Path]:
    """By their paths from the folder, in natural order, less the hidden ones."""
    paths = {
        path.relative_to(folder).as_posix(): path
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    }
    return {name: paths[name] for name in natsorted(paths, alg=ns.PATH | ns.IGNORECASE)}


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
    """It may also be missing."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Give a new folder, so that nothing is overwritten.")
