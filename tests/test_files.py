from pathlib import Path

import pytest

from handlab.files import files_below
from handlab.runs.stages import folder_stamp


@pytest.fixture
def linked():
    for name in ("top/take/a.png", "top/.store/b.png", "disk/c.png", "beside.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    links = {"latest": "take", "kept": ".store", "far": "../disk", "far too": "../disk", "here": ".", "up": ".."}
    for name, target in links.items():
        Path("top", name).symlink_to(target)
    Path("disk/back").symlink_to("../top")
    return Path("top")


def test_links_are_followed_to_each_folder_once_and_never_in_a_circle(linked):
    assert list(files_below(linked, (".png",))) == ["far/c.png", "kept/b.png", "take/a.png"]


def test_a_folder_can_be_listed_under_every_name(linked):
    folders = [name.partition("/")[0] for name in files_below(linked, (".png",), every_name=True)]
    assert folders == ["far", "far too", "kept", "latest", "take"]


def test_a_stamp_changes_with_a_file_behind_a_link(linked):
    before = folder_stamp(linked)
    Path("disk/c.png").write_text("changed")
    assert folder_stamp(linked) != before
