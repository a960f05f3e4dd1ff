import os
from pathlib import Path

import pytest
import torch

from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.stored import find_weights, read_stored
from handlab.runs.records import read_record
from handlab.runs.results import as_markdown
from tests.helpers import DATA, read_csv, read_json

FORMAT_1 = DATA / "format-1"


@pytest.mark.parametrize("name", ["weights.safetensors", "last.ckpt"])
def test_format_1_networks_still_give_what_they_gave(name):
    network = DSFNetwork.from_stored(read_stored(FORMAT_1 / name)).eval()
    window = CropWindow.around(torch.tensor([[0.0, 0, 700]]), torch.tensor([250.0]))
    estimate = network(torch.linspace(-1, 1, 32 * 32).view(1, 32, 32), window)[-1]
    expected = torch.tensor(read_json(FORMAT_1 / "outputs.json"))
    torch.testing.assert_close(torch.cat([estimate.joints_uvd, estimate.hand.mesh.joints]), expected, atol=1e-4, rtol=0)


def test_a_format_1_checkpoint_still_resumes(handlab_ok, nyu_root):
    configs = ["--config=experiments/dsf/finetune.yaml", "--config=experiments/dsf/smoke/finetune.yaml"]
    stored = [f"--model.weights={FORMAT_1}", f"--ckpt_path={FORMAT_1}/last.ckpt"]
    handlab_ok("fit", *configs, *stored, f"--data.root={nyu_root}", "--trainer.max_epochs=2")
    assert int(read_csv("runs/dsf-finetune/version_0/metrics.csv")[0]["step"]) == 4


def test_format_1_results_still_open():
    assert "| Synth-SelfSup |" in as_markdown(read_record(FORMAT_1 / "results.json"))


def test_a_later_format_asks_for_an_upgrade(tiny_weights):
    stored = read_stored(tiny_weights)
    stored._replace(description=stored.description | {"format": 2}).write(Path("new.safetensors"))
    with pytest.raises(InputError, match="Upgrade handlab"):
        read_stored("new.safetensors")


def test_a_checkpoint_runs_no_code(handlab_fails, tiny_weights):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"state_dict": Payload()}, "bad.ckpt")
    with pytest.raises(InputError, match="not a whole handlab"):
        read_stored("bad.ckpt")
    config = ["--config=experiments/dsf/control.yaml", f"--model.weights={tiny_weights}"]
    assert "not a whole handlab" in handlab_fails("validate", *config, "--ckpt_path=bad.ckpt", "--weights_only=false")
    assert not Path("ran").exists()


def test_a_truncated_file_is_named(tiny_weights):
    Path("cut.safetensors").write_bytes(tiny_weights.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"cut\.safetensors is not a whole"):
        read_stored("cut.safetensors")


def test_a_folder_of_runs_means_the_last_one_to_finish(tmp_path):
    for name in ("version_9/weights.safetensors", "version_10/weights.safetensors", "version_11/checkpoints/last.ckpt"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert find_weights(tmp_path) == tmp_path / "version_10/weights.safetensors"
    assert find_weights(tmp_path / "version_11").name == "last.ckpt"
