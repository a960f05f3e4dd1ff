import os
from pathlib import Path

import pytest
import torch

from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.hand import HandModel
from handlab.hand.synthesis.banks import read_bank
from handlab.inference.networks import load_network
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.dsf.translator import Translator
from handlab.methods.gesture.network import GestureNetwork
from handlab.methods.heatmaps.colour_network import ColourNetwork
from handlab.methods.stored import read_stored
from handlab.methods.tripose.labels import read_pseudo_labels
from handlab.methods.weight_files import find_weights
from handlab.outputs.records import read_record
from handlab.recipes.results import as_markdown
from tests.helpers import DATA, read_csv, read_json

FORMAT_1 = DATA / "format-1"


@pytest.mark.parametrize("name", ["weights.safetensors", "last.ckpt"])
def test_format_1_networks_still_give_what_they_gave(name):
    network = DSFNetwork.load(FORMAT_1 / name).eval()
    window = CropWindow.around(torch.tensor([[0.0, 0, 700]]), torch.tensor([250.0]))
    estimate = network(torch.linspace(-1, 1, 32 * 32).view(1, 32, 32), window)[-1]
    expected = torch.tensor(read_json(FORMAT_1 / "outputs.json"))
    torch.testing.assert_close(torch.cat([estimate.joints_uvd, estimate.hand.mesh.joints]), expected, atol=1e-4, rtol=0)


def answer_of(path):
    crop = torch.linspace(-1, 1, 32 * 32).view(1, 32, 32)
    if read_stored(path).method == Translator.method:
        return Translator.load(path).to_real(crop)[:, ::8, ::8]
    if isinstance(network := load_network(path), GestureNetwork):
        return network.probabilities(100 * torch.arange(9 * 66.0).sin().view(1, 9, 22, 3), torch.tensor([9])).log()
    if isinstance(network, ColourNetwork):
        found = network(128 + 100 * torch.arange(3072.0).sin().view(1, 32, 32, 3))
        return 1000 * (found if network.has_depth else found.heatmaps).flatten()[::11]
    return network.locate(crop, CropWindow.around(torch.tensor([[0.0, 0, 700]]), torch.tensor([250.0])))


@pytest.mark.parametrize(
    "method", ["awr", "depth-gan", "dg-sta", "dsf-translator", "gesture-streams", "cpm", "dpn", "nsrm", "tripose-3d"]
)
def test_format_1_weights_of_the_other_methods_still_give_what_they_gave(method):
    expected = torch.tensor(read_json(FORMAT_1 / "methods/outputs.json")[method])
    torch.testing.assert_close(answer_of(FORMAT_1 / f"methods/{method}.safetensors"), expected, atol=1e-4, rtol=1e-3)


def test_a_format_1_pose_bank_still_opens():
    bank = read_bank(FORMAT_1 / "poses.safetensors", HandModel())
    torch.testing.assert_close(bank.fingers, torch.linspace(0, 0.3, 90).view(2, 15, 3))
    assert (bank.wrists.tolist(), bank.source) == ([[0, 1, 2], [3, 4, 5]], "two poses")


def test_format_1_pseudo_labels_still_open():
    labels = read_pseudo_labels(FORMAT_1)
    assert (labels.moments.tolist(), labels.kept.sum(), labels.joints_xyz_mm[0, 14, 2].tolist()) == (
        [7],
        15,
        [132, 133, 134],
    )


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


@pytest.mark.parametrize("damage", ["a tensor", "a size", "a fact"])
def test_weights_that_do_not_match_their_description_are_named(damage):
    stored = read_stored(FORMAT_1 / "methods/awr.safetensors")
    if damage == "a tensor":
        del stored.tensors["map_head.bias"]
    elif damage == "a size":
        stored.description["architecture"]["unknown"] = 1
    else:
        del stored.description["cube_mm"]
    stored.write(Path("odd.safetensors"))
    with pytest.raises(InputError, match=r"odd\.safetensors: These weights are not a whole awr"):
        load_network("odd.safetensors")
