"""What must hold for every command: no network, and no harm to earlier results or to the data."""

import errno
import json
import os
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest

from handlab.cli.main import main
from handlab.outputs.predictions import JointWriter
from tests.helpers import REPOSITORY

SMOKE = ["--scale", "smoke", "--out", "out"]
WATCHED = """
import json, sys
def refuse(event, arguments):  # before any packet leaves
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("NETWORK", event, arguments, flush=True)
        raise OSError("no network here")
sys.addaudithook(refuse)
from handlab.cli.main import main
print([main(command) for command in json.loads(sys.argv[1])])
"""


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@contextmanager
def disk_full_after(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.slow
def test_no_command_reaches_for_the_network(nyu_root):
    commands = [
        ["predict", f"{nyu_root}/train/depth_1_0000001.png", "--camera", "nyu", "--out", "joints"],
        ["reproduce", "dpn", *SMOKE, "--rows", "Tuned"],  # which imports albumentations
        ["export", "--out", "hand.onnx"],
    ]
    environment = {name: value for name, value in os.environ.items() if "ALBUMENTATIONS" not in name}
    command = [sys.executable, "-c", WATCHED, json.dumps(commands)]
    printed = subprocess.check_output(command, text=True, env=environment | {"PYTHONPATH": str(REPOSITORY)})
    assert "NETWORK" not in printed
    assert printed.endswith("[0, 0, 0]\n")


def test_a_full_disk_or_an_interruption_leaves_earlier_predictions_whole(handlab_ok, nyu_root):
    command = ["predict", f"{nyu_root}/test", "--camera", "nyu", "--fast", "--mesh", "--out", "out", "--overwrite"]
    handlab_ok(*command)
    before = contents("out")
    with patch("sys.stderr") as stderr, disk_full_after(20_000):
        assert main(command) == 1
    assert os.strerror(errno.EFBIG) in str(stderr.write.call_args_list)
    with patch.object(JointWriter, "write", side_effect=[None, KeyboardInterrupt]):
        assert main(command) == 130
    assert contents("out") == before


def test_a_full_disk_leaves_an_earlier_report_whole(handlab_ok, panoptic_root):
    command = ["reproduce", "nsrm", *SMOKE, "--rows", "CPM", "--data", f"panoptic={panoptic_root}"]
    handlab_ok(*command)
    before = contents("out")
    with patch("sys.stderr"), disk_full_after(1000):
        assert main(command) == 1
    assert contents("out") == before


@pytest.mark.parametrize("name", ["nyu", "icvl", "msra", "shrec", "dhg", "panoptic", "mpii", "humaneva"])
def test_data_may_lie_deeper_under_any_name_and_be_read_only(handlab_ok, handlab_fails, request, name):
    root = Path("мои данные [1] 手")
    shutil.copytree(request.getfixturevalue(f"{name}_root"), root / "archive")
    before = contents(root)
    for path in (root, *root.rglob("*")):
        path.chmod(path.stat().st_mode & ~0o222)
    handlab_ok("data", "check", name, root)
    if name in ("nyu", "icvl", "msra"):
        handlab_ok("data", "prepare", name, root)
    assert contents(root) == before
    other = "mpii" if name != "mpii" else "nyu"
    assert f"The dataset {other} is not in" in handlab_fails("data", "check", other, root)
