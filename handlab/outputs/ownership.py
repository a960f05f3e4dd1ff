"""Ownership of output paths: handlab replaces or deletes only what it wrote.

Every `--out` goes through here. A folder of results keeps a ledger of its files and their checksums. A lone file says
itself that it is ours. A new dataset needs a folder of its own.
"""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

from filelock import FileLock, Timeout

from handlab.errors import InputError, reading, require_format
from handlab.outputs.atomic import replacing, write_text

FORMAT = 1
PRIVATE_NAME = ".handlab"  # holds the ledger, the lock and unfinished work
_LEDGER_NAME = "written.json"
_ADVICE = "Move it, or choose another --out."

Checksums = dict[str, list[str]]  # by path below the folder; a working subfolder has none, and a file in transit two
Recogniser = Callable[[Path], Iterable[str]]


class OutputFolder:
    """One command's part of a folder, which may also hold other commands' files and the user's own."""

    def __init__(self, path: Path, owner: str, unlisted: Recogniser) -> None:
        self.path, self._owner, self._scratch = path, owner, path / PRIVATE_NAME / "partial"
        self._ledger = _read_ledger(path)
        if owner not in self._ledger:
            taken = {name for names in self._ledger.values() for name in names}
            found = (
                name for name in unlisted(path) if name not in taken and _is_below(name) and (path / name).exists()
            )
            self._ledger[owner] = {name: [] if (path / name).is_dir() else [_checksum(path / name)] for name in found}
        self._ours = self._ledger[owner]

    @property
    def results(self) -> list[str]:
        """The files that this command wrote earlier, and that are still there."""
        return [name for name, checksums in self._ours.items() if checksums and (self.path / name).exists()]

    def require_free(self, names: Iterable[str]) -> None:
        """Raise unless writing each of these files would replace nothing, or only this command's earlier one."""
        names = list(names)
        for folder in {self.path / parent for name in names for parent in PurePath(name).parents}:
            if os.path.lexists(folder) and not folder.is_dir():
                raise InputError(f"{folder} is in the way of a folder of results. {_ADVICE}")
        for name in names:
            if os.path.lexists(self.path / name) and not self._is_intact(name):
                raise InputError(f"{self.path / name} {self._origin(name)}, so it will not be replaced. {_ADVICE}")

    def require_unfinished(self, results: Collection[str]) -> None:
        """Raise unless the folder is new, or holds only an attempt of this command that stopped short of these."""
        ours = {PurePath(name).parts[0] for name in self._ours}
        if set(results) <= set(self.results) or any(path.name not in ours for path in self.path.glob("[!.]*")):
            raise _not_empty(self.path)

    def reserve(self, name: str) -> Path:
        """A subfolder to work in, such as that of the stages. Nothing in it is ever deleted from here."""
        if not any(name in names for names in self._ledger.values()) and not _is_unused(self.path / name):
            raise InputError(f"{self.path / name} was not made by handlab, which needs that name. {_ADVICE}")
        self._ours[name] = []
        self._save()
        return self.path / name

    @contextmanager
    def writing(self, replace_all: bool = False) -> Iterator[Path]:
        """Yield an empty folder, whose files move here only if the block finishes.

        Args:
            replace_all: Also delete this command's earlier files that have no successor, unless they were edited.
        """
        shutil.rmtree(self._scratch, ignore_errors=True)  # a killed run's
        self._scratch.mkdir(parents=True)
        try:
            yield self._scratch
            self._publish(replace_all)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _publish(self, replace_all: bool) -> None:
        files = sorted(filter(Path.is_file, self._scratch.rglob("*")))
        new = {path.relative_to(self._scratch).as_posix(): [_checksum(path)] for path in files}
        self.require_free(new)
        outdated = [name for name, checksums in self._ours.items() if replace_all and checksums and name not in new]
        # Both versions count as ours until the move is over, so a run that is killed during it can be repeated.
        self._ours |= {name: self._ours.get(name, []) + checksums for name, checksums in new.items()}
        self._save()
        for name in new:
            _move(self._scratch / name, self.path / name)
        for name in outdated:
            self._delete(name)
        self._ours |= new
        self._save()

    def _delete(self, name: str) -> None:
        if self._is_intact(name):
            (self.path / name).unlink()
            with suppress(OSError):  # as far up as the folders are empty
                for folder in PurePath(name).parents[:-1]:
                    (self.path / folder).rmdir()
        del self._ours[name]

    def _is_intact(self, name: str) -> bool:
        path = self.path / name
        return name in self._ours and path.is_file() and not path.is_symlink() and _checksum(path) in self._ours[name]

    def _origin(self, name: str) -> str:
        if name in self._ours:
            return "has been changed since handlab wrote it"
        other = next((owner for owner, names in self._ledger.items() if name in names), None)
        return f"is from `handlab {other}`" if other else f"was not written by `handlab {self._owner}`"

    def _save(self) -> None:
        write_text(self.path / PRIVATE_NAME / _LEDGER_NAME, json.dumps({"format": FORMAT, "owners": self._ledger}))


@contextmanager
def claimed(path: Path, owner: str, unlisted: Recogniser = lambda _: ()) -> Iterator[OutputFolder]:
    """Hold a folder for one command. The system lets go of it if the command is killed.

    Args:
        owner: The command, as its user would know it.
        unlisted: Names its earlier results by their content, for a folder that has no ledger of them.
    """
    if os.path.lexists(path) and not path.is_dir():
        raise InputError(f"{path} is not a folder. {_ADVICE}")
    is_new, private = not path.exists(), path / PRIVATE_NAME
    private.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(private / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another handlab command is using {path}. Wait for it, or choose another --out.") from None
    with lock:
        try:
            yield OutputFolder(path, owner, unlisted)
        finally:
            if not (private / _LEDGER_NAME).exists():  # nothing was written, so no trace is left
                shutil.rmtree(private, ignore_errors=True)
                if is_new:
                    with suppress(OSError):
                        path.rmdir()


def outputs_in(folder: Path) -> list[Path]:
    """The files and working subfolders that any command wrote there, which are no part of a recording or dataset."""
    return [folder / name for names in _read_ledger(folder).values() for name in names]


def has_text(path: Path, text: str) -> bool:
    return path.is_file() and text in path.read_text(encoding="utf-8", errors="replace")


def require_replaceable(path: Path, is_ours: Callable[[Path], bool] = lambda _: False) -> None:
    """Raise unless a lone file is missing, or `is_ours` finds handlab's signature in it."""
    if os.path.lexists(path) and (path.is_symlink() or not path.is_file() or not is_ours(path)):
        raise InputError(f"{path} exists, and this command will not replace it. {_ADVICE}")


def require_empty(folder: Path) -> None:
    """It may also be missing, or hold hidden files."""
    if not _is_unused(folder):
        raise _not_empty(folder)


@contextmanager
def new_folder(root: Path, first: str) -> Iterator[Path]:
    """Yield a scratch folder that becomes `root` once it is complete. Its file `first` arrives before any other."""
    require_empty(root)
    root = root.resolve()
    # A folder that is there already stays, since it may be a mount point or the working directory.
    scratch = (root if root.exists() else root.parent) / f".{root.name}.partial"
    shutil.rmtree(scratch, ignore_errors=True)  # a killed run's
    scratch.mkdir(parents=True)
    try:
        yield scratch
        require_empty(root)
        if scratch.parent != root:
            scratch.replace(root)
        else:
            for path in sorted(scratch.iterdir(), key=lambda path: path.name != first):
                path.replace(root / path.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _read_ledger(folder: Path) -> dict[str, Checksums]:
    if not (path := folder / PRIVATE_NAME / _LEDGER_NAME).is_file():
        return {}
    with reading(path):
        ledger = json.loads(path.read_bytes())
        require_format("it", ledger["format"], FORMAT)
        return {
            owner: {name: list(checksums) for name, checksums in names.items() if _is_below(name)}
            for owner, names in ledger["owners"].items()
        }


def _is_below(name: str) -> bool:
    return not PurePath(name).anchor and ".." not in PurePath(name).parts


def _is_unused(folder: Path) -> bool:
    return not os.path.lexists(folder) or (folder.is_dir() and not any(folder.glob("[!.]*")))


def _not_empty(folder: Path) -> InputError:
    return InputError(f"{folder} is not empty. Give a new folder, so that nothing is overwritten.")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a subfolder may be a link to another disk
            raise
        with replacing(target) as scratch:
            shutil.copyfile(source, scratch)
