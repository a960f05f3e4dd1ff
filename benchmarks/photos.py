"""Keypoints in photos through Python, ONNX Runtime and the command line, against the bare network."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image

from benchmarks.interfaces import onnx_runner, predict_seconds
from benchmarks.timing import Ratio, median_seconds
from datamodules.simulate.shading import backdrop
from handlab.export.onnx_file import export_onnx
from handlab.inference.estimator import PhotoEstimator
from handlab.methods.dpn.network import DPN
from handlab.methods.heatmaps.colour_network import ColourNetwork
from handlab.methods.nsrm.network import NSRM, NSRMArchitecture
from handlab.methods.tripose.network import TriPose3D
from handlab.sensing.photo_crops import PhotoWindow
from handlab.training.configs import EXPERIMENTS
from handlab.yaml_files import read_yaml

_BOX, _PHOTOS = (220.0, 140.0, 200.0, 200.0), 100


def measure() -> Iterator[Ratio]:
    """The weights are random, so single looks are timed. A call looks again until its box has settled."""
    torch.manual_seed(0)
    photo = backdrop((480, 640), np.random.default_rng(0)).clip(0, 255).astype(np.uint8)
    improved = read_yaml(EXPERIMENTS / "nsrm/improved.yaml")["model"]["init_args"]["network"]
    networks = {
        "DPN": _normalised(DPN(DPN.sizes())),
        "the improved NSRM": _normalised(NSRM(NSRMArchitecture(**improved))),
        "TriPose-Net": TriPose3D(TriPose3D.sizes()).eval(),
    }
    with TemporaryDirectory() as folder:
        for name, network in networks.items():
            yield from _one_look(name, network, photo, Path(folder, "model.onnx"))
        yield _command_line(networks["TriPose-Net"], photo, Path(folder))


@torch.no_grad()
def _normalised(network: ColourNetwork) -> ColourNetwork:
    """With no statistics, random features fade into subnormal numbers, which are slow, or grow without bound."""
    side = network.architecture.crop_size
    torch.optim.swa_utils.update_bn([255 * torch.rand(2, side, side, 3)], network)
    return network.eval()


def _one_look(name: str, network: ColourNetwork, photo: np.ndarray, path: Path) -> Iterator[Ratio]:
    export_onnx(network, path)
    run, estimator, side = onnx_runner(path), PhotoEstimator(network), network.architecture.crop_size
    crop, inputs = torch.zeros(1, side, side, 3), {"photo": photo[None], "box": np.float32([_BOX])}
    jobs = (
        torch.inference_mode()(lambda: network(crop)),
        lambda: estimator.tracker().predict_boxes(photo, [PhotoWindow(320, 240, 200)]),
        lambda: run(inputs),
    )
    # One after the other, because each library's threads spin for a while when it is done.
    bare, *ours = (1000 * median_seconds(job, repeats=10)[0] for job in jobs)
    for interface, milliseconds in zip(("Python", "ONNX"), ours, strict=True):
        baseline = f"the network alone in eager float32, batch 1 ({bare:.0f} ms against {milliseconds:.0f})"
        yield Ratio(f"From a photo to joints in {interface}, {name}", bare / milliseconds, "none", baseline)


def _command_line(network: ColourNetwork, photo: np.ndarray, folder: Path) -> Ratio:
    network.stored().write(weights := folder / "weights.safetensors")
    (folder / "photos").mkdir()
    for number in range(_PHOTOS):
        Image.fromarray(photo).save(folder / f"photos/{number}.jpg")
    options = "--weights", str(weights), "--box", ",".join(map(str, _BOX))
    one, whole = (predict_seconds(folder / source, *options) for source in ("photos/0.jpg", "photos"))
    estimator = PhotoEstimator(network)
    theirs, ours = (
        1000 * median_seconds(lambda: estimator(photo, _BOX), repeats=10)[0],
        1000 * (whole - one) / (_PHOTOS - 1),
    )
    baseline = f"the estimator on arrays ({theirs:.0f} ms a photo against {ours:.0f}, after {one:.1f} s for the first)"
    return Ratio(f"`handlab predict --box` on {_PHOTOS} JPEG files, TriPose-Net", theirs / ours, "none", baseline)
