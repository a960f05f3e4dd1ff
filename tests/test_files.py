from pathlib import Path

import pytest

from handlab.errors import InputError
from handlab.files import files_below
from handlab.recipes.inputs import folder_stamp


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


def test_folders_that_each_link_twice_to_the_next_are_walked_once_or_refused():
    for level in range(30):
        Path(f"f{level}").mkdir()
        Path(f"f{level}/a.png").touch()
        for name in ("x", "y"):
            Path(f"f{level}", name).symlink_to(f"../f{level + 1}")
    assert len(files_below(Path("f0"), (".png",))) == 30
    with pytest.raises(InputError, match="over 64 names"):
        files_below(Path("f0"), (".png",), every_name=True)


def test_a_stamp_changes_when_a_file_moves_to_another_folder(linked):
    before = folder_stamp(linked)
    Path("top/take").rename("top/val")
    Path("top/latest").unlink()
    assert folder_stamp(linked) != before
