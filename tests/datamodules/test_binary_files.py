from pathlib import Path

import numpy as np
import pytest

from datamodules.formats import binary
from datamodules.multiview.humaneva_mocap import read_points
from datamodules.simulate.humaneva import write_points
from handlab.errors import InputError

POSITIONS = np.arange(54.0).reshape(6, 3, 3)


def written(name):
    write_points(path := Path(name), ["A", "BB", "C"], POSITIONS)
    return path


@pytest.mark.parametrize("name", ["a.c3d", "a.mat"])
def test_a_file_that_ends_before_its_points_gives_a_message(name):
    path = written(name)
    assert np.array_equal(read_points(path).positions, POSITIONS)
    content = path.read_bytes()
    for size in range(0, 1024 if name == "a.c3d" else len(content) - 8, 37):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=name):
            read_points(path)


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(binary, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match=r"a\.mat: .*the limit is 100"):
        read_points(written("a.mat"))
