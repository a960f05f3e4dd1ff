"""A GPU waits for the host when a value is read from it, or when one is sent to it in the ordinary way.

Tensors on the meta device have no values, so reading one fails. Sending one is watched for.
"""

import traceback
from types import SimpleNamespace

import pytest
import torch
import torchvision
from lightning.fabric.utilities import move_data_to_device
from torch.overrides import TorchFunctionMode

import datamodules
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.sampler import Synthesis
from handlab.hand.synthesis.scenes import Staging
from handlab.methods.awr.training import AWRTraining
from handlab.methods.base import Phase
from handlab.methods.cpm.training import CPMTraining
from handlab.methods.depth_gan.joint_training import JointTraining
from handlab.methods.depth_gan.losses import StyleTransfer
from handlab.methods.depth_gan.phase import DepthGANPhase
from handlab.methods.depth_gan.pretrain import GeneratorPretrain
from handlab.methods.detector.training import DetectorTraining
from handlab.methods.dpn.training import DPNTraining
from handlab.methods.dsf.alignment import FeatureAlignment
from handlab.methods.dsf.finetune import DSFFinetune
from handlab.methods.dsf.network import Architecture
from handlab.methods.dsf.pretrain import DSFPretrain
from handlab.methods.dsf.scene_training import DSFSceneTraining
from handlab.methods.dsf.self_supervision import SelfSupervision
from handlab.methods.dsf.self_training import SelfTraining
from handlab.methods.dsf.translation import DSFTranslation
from handlab.methods.gesture.dgsta_training import DGSTATraining
from handlab.methods.gesture.streams_training import StreamsTraining
from handlab.methods.nsrm.training import NSRMTraining
from handlab.methods.tripose.pretrain import TriPosePretrain
from handlab.methods.tripose.training import TriPoseTraining
from handlab.nn import DeformConv2d

RANDOM = {"backbone_weights": "random"}
SHARES = ("drop", "forearm", "backdrop", "structured_light", "time_of_flight", "low_resolution")
RENDERS = {"synthesis": Synthesis(poses=8, noise=True, **dict.fromkeys(SHARES, 0.5))}
SCENES = {"staging": Staging(poses=8)}
PHASES = {
    DSFPretrain: (None, RENDERS | {"network": Architecture(stages=2)}),
    DSFFinetune: ("NYU", RENDERS | {"weights": "packaged", "self_supervised": SelfSupervision(outline=1)}),
    DSFSceneTraining: (None, SCENES | {"mistaken": 0.5}),
    DetectorTraining: (None, SCENES),
    DSFTranslation: ("NYU", RENDERS),
    FeatureAlignment: ("NYU", RENDERS | {"weights": "packaged"}),
    SelfTraining: ("NYU", RENDERS | {"weights": "packaged"}),
    AWRTraining: ("NYU", {}),
    GeneratorPretrain: ("NYU", {}),
    JointTraining: ("NYU", {"style_transfer": StyleTransfer(weights="random")}),
    DGSTATraining: ("SHREC", {}),
    StreamsTraining: ("SHREC", {}),
    CPMTraining: ("Panoptic", RANDOM),
    DPNTraining: ("Panoptic", RANDOM),
    NSRMTraining: ("Panoptic", RANDOM),
    TriPosePretrain: ("MPII", RANDOM),
    TriPoseTraining: ("HumanEva", RANDOM),
}


class Uploads(TorchFunctionMode):
    """Notes each line that makes a device tensor from the host's values and waits for it."""

    def __init__(self):
        super().__init__()
        self.lines = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result, name = function(*args, **(kwargs or {})), function.__name__
        if name in ("__getitem__", "__setitem__"):
            indices = args[1] if type(args[1]) is tuple else [args[1]]
            waits = args[0].is_meta and any(isinstance(i, list | tuple) or getattr(i, "is_cpu", False) for i in indices)
        else:
            is_copy = name in ("tensor", "as_tensor", "to") and not getattr(args[0], "is_meta", False)
            waits = (is_copy or name == "new_tensor") and result.is_meta and not (kwargs or {}).get("non_blocking")
        if waits:
            line = traceback.extract_stack(limit=2)[0]
            self.lines.add(f"{line.filename}:{line.lineno}")
        return result


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """The meta device has no random generator, and no trainer steps the phase."""

    def hollow_draws(rng, *keys, device="cpu", share=None):
        rng.device, rng.generator, rng.share = torch.device(device), None, share

    monkeypatch.setattr(Rng, "__init__", hollow_draws)
    monkeypatch.setattr(DeformConv2d, "forward", torchvision.ops.DeformConv2d.forward)
    monkeypatch.setattr(DepthGANPhase, "descend", lambda phase, loss, *_: loss.backward())
    for name, value in {"is_logging_step": False, "iteration": 5, "iterations": 10}.items():
        monkeypatch.setattr(Phase, name, value)


@pytest.mark.parametrize("kind", PHASES)
def test_a_training_step_never_waits_for_the_host(kind, request):
    dataset, settings = PHASES[kind]
    root = {"root": request.getfixturevalue(f"{dataset.lower()}_root")} if dataset else {}
    data, phase = (
        getattr(datamodules, f"{dataset or 'RenderedHands'}DataModule")(**root, batch_size=2),
        kind(**settings),
    )
    phase._trainer = SimpleNamespace(datamodule=data, current_epoch=0, global_rank=0)
    phase.configure_model()
    if hasattr(data, "crop_size"):
        data.crop_size = phase.network.architecture.crop_size
    batch = move_data_to_device(next(iter(data.train_dataloader())), "meta")
    if staged := getattr(phase, "scenes", None):
        arms = staged.arms
        banks = move_data_to_device((staged.parts, arms.free, arms.flat, arms.grasps), "meta")
        staged.parts, arms.free, arms.flat, arms.grasps = banks
        getattr(phase, "detector", phase).to("meta")
    elif sampler := getattr(phase, "sampler", None):
        sampler.bank, sampler.palm_to_camera = move_data_to_device((sampler.bank, sampler.palm_to_camera), "meta")
    if kind is SelfTraining:  # as a round of labelling leaves it
        phase.samples, phase.joints_xyz_mm = batch.sample, torch.empty(2, 21, 3, device="meta")
        phase.kept = phase.joints_xyz_mm[..., 0] > 0
    phase.to("meta")
    request.getfixturevalue("as_on_a_gpu")

    with Uploads() as uploads:
        loss = phase.training_step(batch, 0)
    if phase.automatic_optimization:
        loss.backward()
    assert not uploads.lines
    assert any(parameter.grad is not None for parameter in phase.parameters())


def test_an_upload_is_noticed():
    with Uploads() as uploads:
        values = torch.empty(3, device="meta").new_tensor([1, 2, 3])
        values = values[[0, 1]]
        torch.ones(2).to(values)
    assert len(uploads.lines) == 3
