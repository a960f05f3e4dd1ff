import os
from pathlib import Path

import pytest
import torch

if not torch.cuda.is_available():  # before anything imports Triton, which reads it then
    os.environ["TRITON_INTERPRET"] = "1"

from hypothesis import settings

from datamodules.simulate.gestures import simulate_dhg, simulate_shrec
from datamodules.simulate.humaneva import simulate_humaneva
from datamodules.simulate.icvl import simulate_icvl
from datamodules.simulate.mpii import simulate_mpii
from datamodules.simulate.msra import simulate_msra
from datamodules.simulate.nyu import simulate_nyu
from datamodules.simulate.panoptic import simulate_panoptic
from handlab.cli.main import main
from handlab.methods.dsf.network import DSFNetwork
from tests.helpers import TINY

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDLAB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("HANDLAB_DATA", raising=False)
        yield


@pytest.fixture(autouse=True)
def _own_folder_and_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("HANDLAB_SAMPLES"):
        pytest.skip("HANDLAB_SAMPLES does not name the folder of third-party samples")
    return Path(os.environ["HANDLAB_SAMPLES"])


@pytest.fixture(scope="session")
def nyu_root(tmp_path_factory):
    """Read-only by agreement: a test that changes it works on a copy."""
    root = tmp_path_factory.mktemp("data") / "nyu"
    simulate_nyu(root, frames=12, test_frames=5)
    return root


@pytest.fixture(scope="session")
def icvl_root(tmp_path_factory):
    simulate_icvl(root := tmp_path_factory.mktemp("data") / "icvl", frames=12, test_frames=5)
    return root


@pytest.fixture(scope="session")
def msra_root(tmp_path_factory):
    simulate_msra(root := tmp_path_factory.mktemp("data") / "msra", frames=1)
    return root


@pytest.fixture(scope="session")
def shrec_root(tmp_path_factory):
    simulate_shrec(root := tmp_path_factory.mktemp("data") / "shrec", frames=100)
    return root


@pytest.fixture(scope="session")
def dhg_root(tmp_path_factory):
    simulate_dhg(root := tmp_path_factory.mktemp("data") / "dhg", frames=1)
    return root


@pytest.fixture(scope="session")
def panoptic_root(tmp_path_factory):
    simulate_panoptic(root := tmp_path_factory.mktemp("data") / "panoptic", frames=20)
    return root


@pytest.fixture(scope="session")
def mpii_root(tmp_path_factory):
    simulate_mpii(root := tmp_path_factory.mktemp("data") / "mpii", frames=8, test_frames=4)
    return root


@pytest.fixture(scope="session")
def humaneva_root(tmp_path_factory):
    simulate_humaneva(root := tmp_path_factory.mktemp("data") / "humaneva", frames=4, test_frames=3)
    return root


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "tiny.safetensors"
    torch.manual_seed(0)
    DSFNetwork(TINY).stored().write(path)
    return path


@pytest.fixture
def handlab_ok(capsys):
    """Run a command in this process, and return what it printed."""

    def run(*arguments):
        capsys.readouterr()
        status = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.fixture
def handlab_fails(capsys):
    """Run a command that must be refused, and return its message."""

    def run(*arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 1
        return capsys.readouterr().err

    return run
