from pathlib import Path

import numpy as np
import pytest
import torch

from datamodules.depth import nyu
from datamodules.depth.cache import find_hand
from handlab.geometry import CropWindow
from handlab.geometry.masks import isolated
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.hand.model.regions import Part
from handlab.hand.synthesis.scenes import SceneSampler, Staging
from handlab.methods.detector.inference import packaged_detector
from handlab.methods.detector.looks import frame_of, mistakes
from handlab.methods.detector.network import propose
from handlab.methods.detector.targets import ASIDE_MM, CENTRED_MM, PLAIN_MM2, hand_areas_mm2, heat_targets, subject_at
from handlab.methods.dsf.finetune import DSFFinetune
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.dsf.scene_training import DSFSceneTraining
from handlab.sensing.cameras import PRESETS, Camera
from handlab.sensing.depth import read_depth


@pytest.fixture(scope="module")
def shown():
    scenes = SceneSampler(HandModel(), Staging(poses=64, empty=0, elsewhere=0, touching=0))(64, Rng(0))
    return scenes, frame_of(scenes, 105, Rng(1))


def first_frame(root):
    return nyu.read_frame(root / "train" / nyu.frame_name(0, 0))


def test_proposals_from_the_true_heat_are_the_hands_and_are_no_mistakes(shown):
    scenes, frame = shown
    heat, counts = heat_targets(scenes, *frame)
    logits, is_plain = (heat * counts).clamp(1e-9, 0.999).logit(), hand_areas_mm2(*frame) > 2 * PLAIN_MM2
    points, _ = propose(logits, frame.depth_mm, frame.intrinsics, 4)
    assert is_plain.sum() > 15
    assert (torch.cdist(scenes.centres, points).amin(2)[is_plain] < CENTRED_MM).float().mean() > 0.9

    # With the first hand's heat alone there is room for mistakes, here in whatever is farthest.
    logits = torch.where(heat * counts == 1, 5, frame.depth_mm / 1000 - 5)
    wrong = mistakes(scenes, frame, logits)[:, :1]
    assert (torch.cdist(scenes.centres, wrong)[..., 0][is_plain] > ASIDE_MM).float().mean() > 0.9


def test_the_subject_is_the_nearest_hand_and_the_other_hands_pixels_are_not_its(shown):
    scenes, frame = shown
    is_plain = hand_areas_mm2(*frame)[:, 1] > PLAIN_MM2
    subject = subject_at(scenes, scenes.centres[:, 1] + 10, *frame)
    assert is_plain.sum() > 3
    assert subject.is_there[is_plain].all()
    assert torch.equal(subject.is_left[is_plain], scenes.is_left[is_plain, 1])
    assert torch.equal((subject.parts > 0)[is_plain], (frame.labels // len(Part) == 1)[is_plain])
    assert subject_at(scenes, scenes.centres[:, 1] + 5000, *frame).is_absent.all()


def test_a_coarse_mask_cuts_out_the_sensors_own_outline():
    rows, columns = torch.meshgrid(torch.arange(240.0), torch.arange(320.0), indexing="ij")
    is_disc = (rows - 60).hypot(columns - 250) < 23.3
    depth_mm, intrinsics = torch.where(is_disc, 600.0, 640.0)[None], torch.tensor([[300.0, 300, 160, 120]])
    window = CropWindow.around(torch.tensor([[170.0, -110, 610]]), torch.tensor([300.0]), aimed=True)
    crop = window.cut(depth_mm, intrinsics, 32)
    mask = window.cut(depth_mm * is_disc, intrinsics, 32) < 1
    kept = isolated(depth_mm, intrinsics, window, crop, mask)[0] > 0
    assert not (kept & ~is_disc).any()
    assert kept[is_disc].float().mean() > 0.98


def test_a_dataset_gets_the_hand_in_front_of_a_body(nyu_root):
    for row, joints in enumerate(nyu.read_joints(nyu_root / "train")[0]):
        centre = find_hand(*nyu.read_frame(nyu_root / "train" / nyu.frame_name(0, row)))
        assert np.linalg.norm(centre - joints.mean(0)) < 45


def test_nearer_specks_and_a_nearer_desk_do_not_move_it(nyu_root):
    depth, camera = first_frame(nyu_root)
    cluttered = depth.copy()
    cluttered[::37, ::41] = 300
    cluttered[440:] = np.linspace(470, 330, 40)[:, None]
    assert np.linalg.norm(find_hand(cluttered, camera) - find_hand(depth, camera)) < 10


@pytest.mark.parametrize("wall_mm", [0, 600, 3000, 65535])
def test_an_empty_frame_or_a_wall_has_no_hand(wall_mm):
    assert find_hand(np.full((480, 640), wall_mm, np.float32), PRESETS["nyu"]) is None


@pytest.mark.parametrize(("size", "focal"), [((1, 1), 500), ((3, 700), 300), ((2000, 2000), 10), ((64, 64), 1e5)])
def test_any_frame_and_lens_can_be_searched(size, focal):
    depth_mm, camera = np.full(size, 500, np.float32), Camera(focal, focal, size[1] / 2, size[0] / 2)
    assert find_hand(depth_mm, camera) is None
    assert packaged_detector().segment(depth_mm, camera, np.float32([0, 0, -5])) is None


def test_it_finds_the_hand_in_every_real_kinect_frame_that_has_one(samples):
    *with_hand, _ = sorted((samples / "data/depth/kinect2_unlabelled").glob("*.png"))
    depths = [find_hand(read_depth(path), PRESETS["kinect2"])[2] for path in with_hand]
    assert 550 < min(depths) < max(depths) < 750


def test_the_classifier_is_stored_and_is_dropped_by_a_phase_that_would_not_train_it(tiny_weights):
    assert DSFNetwork.load(tiny_weights).classifier is None
    DSFSceneTraining(str(tiny_weights)).network.stored().write(Path("scenes.safetensors"))
    assert DSFNetwork.load("scenes.safetensors").classifier is not None
    assert DSFFinetune(weights="scenes.safetensors").network.classifier is None


def test_only_a_right_hand_teaches_the_pose_branches(tiny_weights, monkeypatch):
    def pose_gradient(mirrored):
        phase = DSFSceneTraining(str(tiny_weights), staging=Staging(poses=16), mirrored=mirrored, mistaken=0)
        monkeypatch.setattr(phase, "step_rng", Rng)
        monkeypatch.setattr(phase, "total_loss", lambda terms: terms["pixel"] + terms["joint"] + terms["mesh"])
        phase.training_step(torch.arange(8), 0).backward()
        return phase.network.stem[0].weight.grad.abs().sum()

    assert pose_gradient(mirrored=1 - 1e-6) == 0 < pose_gradient(mirrored=0.25)


def test_mixed_precision_reaches_neither_the_scenes_nor_their_labels(tiny_weights):
    def crops():
        return DSFSceneTraining(str(tiny_weights), staging=Staging(poses=16))._crops(4, 1, Rng(0))

    with torch.autocast("cpu"):
        mixed = crops()
    torch.testing.assert_close(mixed, crops(), atol=0, rtol=0)
