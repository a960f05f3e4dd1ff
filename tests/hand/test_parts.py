import pytest
import torch

from handlab.geometry.meshes import boundary_edges
from handlab.hand import HandModel, read_mano
from handlab.hand.model.parts import HandParts


@pytest.fixture(params=["open", "mano"])
def hand(request):
    if request.param == "open":
        return HandModel()
    return HandModel(read_mano(request.getfixturevalue("samples") / "oracles/fake_mano_layout.pkl").closed())


def test_fifteen_closed_parts_leave_91_pairs(hand):
    parts = HandParts(hand)
    assert parts.apart.sum() == 91
    assert [len(boundary_edges(parts.faces[parts.face_parts == part])) for part in range(15)] == [0] * 15


def test_a_flat_hand_is_clear_and_a_finger_through_its_neighbour_is_not():
    hand, pose = HandModel(), torch.zeros(2, 48)
    pose[1, 3:6] = -0.4 * hand.joint_axes[1, 1]  # the index finger leans into the middle finger
    flat, crossed = HandParts(hand).self_intersection_cm3(hand(pose).vertices)
    assert flat < 0.05
    assert 2 < crossed < 12  # a finger is about 18 cm³
