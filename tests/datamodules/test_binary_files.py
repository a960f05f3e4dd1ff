from pathlib import Path

import numpy as np
import pytest

from datamodules import binary_files
from datamodules.humaneva_mocap import read_points
from datamodules.simulate.humaneva import write_points
from handlab.errors import InputError

POSITIONS = np.arange(54.0).reshape(6, 3, 3)


def written(name):
    write_points(path := Path(name), ["A", "BB", "C"], POSITIONS)
    return path


@pytest.mark.parametrize(("name", "place", "byte"), [("a.c3d", 777, 128), ("a.c3d", 620, 255), ("a.mat", 193, 128)])
def test_a_byte_that_crashes_the_library_gives_a_message(name, place, byte):
    path = written(name)
    assert np.array_equal(read_points(path).positions, POSITIONS)
    content = bytearray(path.read_bytes())
    content[place] = byte
    Path(f"b{path.suffix}").write_bytes(content)
    with pytest.raises(InputError, match=rf"b\{path.suffix}: it cannot be read"):
        read_points(Path(f"b{path.suffix}"))


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"MAX_FILE_BYTES": 100}, "the limit is 100"),
        ({"_SECONDS": 0, "_SECONDS_A_MEGABYTE": 1}, "not read in 0 seconds"),
    ],
)
def test_a_file_past_a_limit_is_refused(limits, cause, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(binary_files, name, value)
    with pytest.raises(InputError, match=rf"a\.mat: .*{cause}"):
        read_points(written("a.mat"))


def test_a_file_that_has_changed_is_read_again():
    read_points(path := written("a.mat"))
    write_points(path, ["A", "BB", "C"], -POSITIONS)
    assert np.array_equal(read_points(path).positions, -POSITIONS)
