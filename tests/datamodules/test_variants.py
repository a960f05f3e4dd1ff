"""Every dataset as people really keep it gives the batches of a clean copy. A broken file is named."""

import codecs
import shutil
from pathlib import Path

import pytest
import torch

import datamodules
from datamodules.simulate.bighand import simulate_bighand
from handlab.errors import InputError

READERS = {
    "NYU": ("nyu", ".png .mat"),
    "ICVL": ("icvl", ".png .txt"),
    "MSRA": ("msra", ".bin .txt"),
    "BigHand": ("bighand", ".png .txt"),
    "SHREC": ("shrec", ".txt"),
    "SHRECDepth": ("shrec", ".png"),
    "DHG": ("dhg", ".txt"),
    "Panoptic": ("panoptic", ".jpg .json"),
    "MPII": ("mpii", ".jpg .json"),
    "HumanEva": ("humaneva", ".avi .c3d .mat .cal .ofs .mp"),
}
TABLES = (".txt", ".cal", ".ofs")


@pytest.fixture(scope="module")
def bighand_root(tmp_path_factory):
    simulate_bighand(root := tmp_path_factory.mktemp("data") / "bighand", frames=4)
    return root


def first_test_batch(reader, root):
    data = getattr(datamodules, f"{reader}DataModule")(root=str(root), batch_size=4)
    data.check_files("test")
    return [value for value in next(iter(data.test_dataloader())) if isinstance(value, torch.Tensor)]


def rewrite(root, suffixes, change):
    for path in root.rglob("*"):
        if path.suffix in suffixes:
            path.write_bytes(change(path.read_bytes()))


def saved_on_windows(root):
    rewrite(root, (*TABLES, ".mp", ".json"), lambda text: codecs.BOM_UTF8 + b"\r\n" + text.replace(b"\n", b"\r\n\r\n"))
    rewrite(root, TABLES, lambda text: text.replace(b" ", b"\t"))


def saved_by_a_spreadsheet(root):
    rewrite(root, TABLES, lambda text: b"Some title\n" + text.replace(b" ", b",").replace(b"\t", b",") + b",,\n")


def in_capitals(root):
    for path in sorted(root.rglob("*"), reverse=True):
        path.rename(path.with_name(path.name.upper()))


def zipped_on_a_mac(root):
    for path in list(root.rglob("*")):
        for stray in (path, root / "__MACOSX" / path.relative_to(root)):
            stray.parent.mkdir(parents=True, exist_ok=True)
            stray.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7")
            stray.with_name("Thumbs.db").write_bytes(b"\xd0\xcf")


def linked_from_another_disk(root):
    disk = Path("disk").absolute()
    disk.mkdir()
    for folder in [path for path in root.iterdir() if path.is_dir()]:
        folder.symlink_to(folder.rename(disk / folder.name))


@pytest.mark.parametrize("reader", READERS)
def test_every_variant_gives_the_clean_result(reader, request):
    clean = request.getfixturevalue(f"{READERS[reader][0]}_root")
    expected = first_test_batch(reader, clean)
    for variant in (saved_on_windows, saved_by_a_spreadsheet, in_capitals, zipped_on_a_mac, linked_from_another_disk):
        variant(Path(shutil.copytree(clean, root := Path(variant.__name__) / "dépôt 手")))
        found = first_test_batch(reader, root.parent)
        torch.testing.assert_close(found, expected, atol=0, rtol=0, msg=variant.__name__)


@pytest.mark.parametrize("share", [0, 0.37], ids=["empty", "truncated"])
@pytest.mark.parametrize(
    ("reader", "suffix"), [(name, end) for name, (_, ends) in READERS.items() for end in ends.split()]
)
def test_a_broken_file_is_named(reader, suffix, share, request):
    root = Path(shutil.copytree(request.getfixturevalue(f"{READERS[reader][0]}_root"), "data"))
    rewrite(root, (suffix,), lambda content: content[: int(share * len(content))])
    with pytest.raises(InputError, match=rf"data/.*\{suffix}"):
        first_test_batch(reader, root)


def test_names_that_differ_only_in_case_are_refused(panoptic_root):
    root = Path(shutil.copytree(panoptic_root, "data"))
    labels = next(root.glob("hands_*.json"))
    labels.rename(first := labels.with_suffix(".JSON"))
    if labels.exists():
        pytest.skip("this file system ignores case")
    shutil.copy(first, labels.with_suffix(".Json"))
    with pytest.raises(InputError, match=r"could be .*JSON or .*Json"):
        first_test_batch("Panoptic", root)
