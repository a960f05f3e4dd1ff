import pytest
import roma
import torch
import torch.nn.functional as F
from hypothesis import given, settings

from handlab.geometry import CropWindow
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.hand.model.regions import Part, face_parts
from handlab.hand.synthesis import handshapes
from handlab.hand.synthesis.depth_cameras import measure
from handlab.hand.synthesis.grasps import FINGER_RADIUS_MM, sample_grasps
from handlab.hand.synthesis.people import seated
from handlab.hand.synthesis.poses import angles_to_rotations, sample_varied_poses
from handlab.hand.synthesis.scenes import HANDS, SceneSampler, Staging
from handlab.hand.synthesis.solids import SHARP, Solids
from handlab.ops.pinhole import depth_to_points
from tests.helpers import DEVICES, seeds

HAND = HandModel()
few = settings(max_examples=5)


@pytest.fixture(scope="module")
def sampler():
    return SceneSampler(HAND, Staging(poses=256, empty=0, elsewhere=0, distance_mm=(300, 900)))


def joints_of(fingers):
    joints = HAND(F.pad(fingers.flatten(1), (3, 0))).joints
    return joints - joints[:, :1]


@few
@given(seeds)
def test_a_pixel_with_a_hands_label_lies_on_that_hand_in_a_turned_camera_too(sampler, seed):
    scenes = sampler(6, rng := Rng(seed))
    window = CropWindow.around(scenes.centres[:, 0], torch.full((6,), 300.0), True, rng.uniform(-3, 3, 6))
    depth_mm, labels = scenes.render(window.intrinsics(48), (48, 48), rng, window.rotation)
    points = depth_to_points(depth_mm, window.intrinsics(48)).flatten(1, 2) @ window.rotation
    is_first = ((labels >= Part.PALM) & (labels < len(Part))).flatten(1)
    distances = torch.cdist(points, scenes.hands.vertices[:, 0]).amin(2)
    assert is_first.sum() > 200
    assert distances[is_first].quantile(0.8) < 10
    assert distances[(labels == 0).flatten(1) & (depth_mm > 0).flatten(1)].median() > 30


@few
@given(seeds)
def test_a_left_hand_is_a_mirror_image(sampler, seed):
    scenes = sampler(8, Rng(seed))
    a, b, c = (scenes.hands.vertices - scenes.centres[:, :, None])[:, :, HAND.faces].unbind(3)
    volume = (a * b.cross(c, dim=-1)).sum((2, 3)) / 6
    is_there = volume.abs() > 1
    assert is_there[:, 0].all()
    assert torch.equal((volume < 0)[is_there], scenes.is_left[is_there])


@pytest.mark.parametrize("device", DEVICES)
def test_scenes_have_none_to_several_hands_and_finite_readings(device):
    staging, rng = Staging(poses=64, empty=0.3, second_person=0.4), Rng(0, device=device)
    scenes = SceneSampler(HandModel().to(device), staging)(64, rng)
    depth_mm, _ = scenes.render(torch.tensor([[30.0, 30, 15.5, 11.5]], device=device).expand(64, 4), (24, 32), rng)
    assert set((scenes.hands.joints.std(2).sum(-1) > 1).sum(1).tolist()) == set(range(HANDS + 1))
    assert depth_mm.isfinite().all()
    assert depth_mm.min() == 0


def test_flat_hands_come_down_to_the_table_and_no_hand_goes_through_it(sampler):
    rng, always = Rng(0), torch.ones(64, dtype=torch.bool)
    is_flat = rng.chance(0.5, 64, HANDS)
    arms, _, top_mm = seated(sampler.arms(is_flat, rng.chance(0.5, 64, HANDS), rng)[0], is_flat, always, always, rng)
    above_mm = top_mm[:, None] - arms.hand.vertices[..., 1].amax(2)
    assert above_mm.min() > -2.1
    assert above_mm[is_flat].quantile(0.25) < 3
    assert arms.hand.joints[is_flat][..., 1].std(1).median() < 15


def test_hands_that_are_brought_together_touch_and_do_not_pass_through_each_other(sampler):
    rng, never = Rng(0), torch.zeros(64, HANDS, dtype=torch.bool)
    arms, *_ = seated(sampler.arms(never, never, rng)[0], never, never[:, 0], ~never[:, 0], rng)
    gaps_mm = torch.cdist(*arms.hand.joints[:, :2].unbind(1)).amin((1, 2))
    assert gaps_mm.min() > 15
    assert gaps_mm.quantile(0.4) < 30


def test_a_grasped_thing_is_between_the_thumb_and_a_finger():
    fingers, things = sample_grasps(HAND, 200, Rng(0))
    joints = joints_of(fingers)
    assert things.holds(joints).float().mean() < 0.005
    near = things.holds(joints[:, 1:], 3 * FINGER_RADIUS_MM).view(-1, 5, 4).any(2)
    assert (near[:, 0] & near[:, 1:].any(1)).float().mean() > 0.97


@given(seeds)
def test_a_solids_mesh_is_the_edge_of_what_it_holds(seed):
    rng = Rng(seed)
    rotation = roma.rotvec_to_rotmat(rng.normal(1, 3))
    solid = Solids(rng.normal(100, 3), rotation, rng.uniform(5, 90, 3), rng.uniform(SHARP, 1, 2))
    outwards = solid.vertices() - solid.centre
    assert solid.holds(solid.centre + 0.98 * outwards).all()
    assert not solid.holds(solid.centre + 1.02 * outwards).any()


@pytest.mark.parametrize(("name", "out"), [("pointing", "1000"), ("W", "1110"), ("Y", "0001"), ("A", "0000")])
def test_a_handshape_holds_out_its_fingers(monkeypatch, name, out):
    monkeypatch.setattr(handshapes, "HANDSHAPES", {name: handshapes.HANDSHAPES[name]})
    rotations = angles_to_rotations(HAND, handshapes.sample_handshapes(16, Rng(0)))
    reach = joints_of(roma.rotmat_to_rotvec(rotations))[:, 5:].norm(dim=-1).view(-1, 4, 4).mean(0)
    assert "".join(str(int(tip > 1.1 * middle)) for _, middle, _, tip in reach) == out


def test_the_broad_prior_has_crossed_fingers_bent_back_ones_and_a_last_joint_that_bends_alone():
    fingers = sample_varied_poses(HAND, 3000, Rng(0))
    joints, flexion = joints_of(fingers), (fingers * HAND.joint_axes[1:, 2]).sum(-1).rad2deg()[:, :12].view(-1, 4, 3)
    are_out = (joints[:, [8, 12], 0] < -150).all(1)
    assert (are_out & (joints[:, 8, 2] < joints[:, 12, 2])).sum() > 10
    assert (flexion[..., 0] < -30).sum() > 10
    assert ((flexion[..., 1] < 12) & (flexion[..., 2] > 39)).sum() > 10


def test_the_palm_is_the_side_that_the_fingers_close_on():
    heights, parts = HAND.template[HAND.faces][..., 1].mean(1), face_parts(HAND)
    assert set(parts.tolist()) == set(range(Part.PALM, len(Part)))
    assert heights[parts == Part.PALM].mean() < 0 < heights[parts == Part.BACK].mean()


def test_cameras_read_a_step_without_bias_and_shade_one_side_of_it():
    true_mm, labels = torch.full((200, 32, 64), 900.0), torch.zeros(200, 32, 64, dtype=torch.int64)
    true_mm[..., 24:40], labels[..., 24:40] = 500, 5
    depth_mm, read_labels = measure(true_mm, labels, torch.full((200,), 150.0), Rng(0))
    assert depth_mm[read_labels == 5].median() == pytest.approx(500, abs=0.5)
    assert depth_mm[(read_labels == 0) & (depth_mm > 0)].median() == pytest.approx(900, abs=1)
    depth_mm = depth_mm[(depth_mm[..., :4] > 0).float().mean((1, 2)) > 0.9]  # in a dull scene the wall is lost anyway
    left, right = ((depth_mm[..., columns] == 0).float().mean((1, 2)) > 0.9 for columns in ([20, 21], [42, 43]))
    assert min(left.sum(), right.sum()) > 30
    assert not (left & right).any()
