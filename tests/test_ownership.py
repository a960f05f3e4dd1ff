import errno
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from handlab.errors import InputError
from handlab.files import files_below
from handlab.outputs import ownership
from handlab.outputs.ownership import claimed
from tests.helpers import REPOSITORY

OUT = Path("out")


def publish(files, owner="predict"):
    with claimed(OUT, owner) as folder, folder.writing(replace_all=True) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def texts(folder=OUT):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.txt")}


def test_only_untouched_earlier_files_are_deleted():
    publish({"a.txt": "1", "gone/b.txt": "1", "kept/c.txt": "1", "edited.txt": "1"})
    Path("out/kept/mine.txt").write_text("mine")
    Path("out/edited.txt").write_text("2")
    publish({"a.txt": "3"})
    assert texts() == {"a.txt": "3", "kept/mine.txt": "mine", "edited.txt": "2"}
    assert not Path("out/gone").exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mine.txt", "was not written by `handlab predict`"),
        ("edited.txt", "has been changed"),
        ("theirs.txt", "is from `handlab sweep`"),
        ("mine.txt/inner.txt", "is in the way"),
        ("link.txt", "was not written by"),
    ],
)
def test_a_clash_changes_nothing(name, cause):
    publish({"a.txt": "1", "edited.txt": "1"})
    publish({"theirs.txt": "1"}, owner="sweep")
    Path("out/mine.txt").write_text("mine")
    Path("out/edited.txt").write_text("2")
    Path("out/link.txt").symlink_to("a.txt")
    before = texts()
    with pytest.raises(InputError, match=cause):
        publish({"a.txt": "3", name: "3"})
    assert texts() == before


@pytest.mark.parametrize("other_disk", [False, True])
def test_a_linked_subfolder_is_written_through_and_stays(monkeypatch, other_disk):
    publish({"overlays/a.txt": "1", "overlays/b.txt": "1"})
    Path("out/overlays").rename("disk")
    Path("out/overlays").symlink_to("../disk")
    replace = Path.replace

    def within_a_disk(source, target):
        if other_disk and "partial" in source.parts:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", within_a_disk)
    publish({"overlays/a.txt": "2"})
    assert texts(Path("disk")) == {"a.txt": "2"}
    assert Path("out/overlays").is_symlink()


def test_a_killed_run_leaves_nothing_once_it_is_repeated():
    script = f"""
import os, pathlib, sys
sys.path.insert(0, {str(REPOSITORY)!r})
from handlab.outputs.ownership import claimed
with claimed(pathlib.Path("out"), "predict") as folder, folder.writing() as scratch:
    (scratch / "half.txt").touch()
    os.kill(os.getpid(), {signal.SIGKILL:d})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert len(texts()) == 1
    publish({"a.txt": "1"})
    assert texts() == {"a.txt": "1"}


def test_a_run_that_stops_while_moving_its_files_can_be_repeated(monkeypatch):
    publish({"a.txt": "1", "b.txt": "1"})
    move = ownership._move
    with monkeypatch.context() as patch:
        patch.setattr(ownership, "_move", lambda source, target: move(source, target) if "a." in source.name else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            publish({"a.txt": "2", "b.txt": "2"})
    publish({"a.txt": "3", "b.txt": "3"})
    assert texts() == {"a.txt": "3", "b.txt": "3"}


def test_a_ledger_cannot_name_a_file_outside_its_folder():
    publish({"a.txt": "1"})
    Path("a.txt").write_text("1")
    ledger = Path("out/.handlab/written.json")
    ledger.write_text(ledger.read_text().replace("a.txt", "../a.txt"))
    publish({"b.txt": "1"})
    assert Path("a.txt").exists()
    assert json.loads(ledger.read_text())["format"] == 1


def test_results_are_no_part_of_the_folder_that_they_lie_in():
    publish({"overlays/a.txt": "1"})
    with claimed(OUT, "sweep") as folder:
        folder.reserve("stages").mkdir()
    for name in ("out/stages/b.txt", "out/overlays/mine.txt"):
        Path(name).touch()
    assert list(files_below(Path(), (".txt",))) == ["out/overlays/mine.txt"]
