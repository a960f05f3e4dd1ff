import io
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, strategies
from scipy.sparse import csc_matrix

from handlab.errors import InputError
from handlab.geometry.rng import Rng
from handlab.hand import HandModel, open_hand, read_mano
from handlab.hand.model.assets import PARENTS
from handlab.hand.model.mano_pickle import read_pickled_arrays
from handlab.hand.synthesis.poses import angles_to_rotations, sample_poses
from tests.helpers import edited, edits, fuzzing


@pytest.fixture(scope="module")
def arrays():
    """MANO's layout, with the open hand's joints as its first 16 vertices and noise for the rest."""
    random, hand = np.random.default_rng(0), open_hand()
    vertices = random.normal(0, 0.05, (778, 3))
    vertices[:16] = hand.joint_regressor @ hand.template / 1000
    return {
        "v_template": vertices,
        "f": random.integers(778, size=(1538, 3), dtype=np.uint32),
        "weights": random.dirichlet(np.ones(16), 778),
        "J_regressor": np.eye(16, 778),
        "shapedirs": np.asfortranarray(random.normal(0, 1e-3, (778, 3, 10))),
        "posedirs": random.normal(0, 1e-3, (778, 3, 135)).astype(">f4"),
        "hands_mean": random.normal(size=45),
        "hands_components": random.normal(size=(45, 45)),
        "kintree_table": np.array([PARENTS, range(16)]),
    }


def saved(arrays, protocol=4):
    Path("hand.pkl").write_bytes(pickle.dumps(arrays, protocol))
    return "hand.pkl"


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_resaved_pickles_equal_an_npz(arrays, protocol):
    np.savez("hand.npz", **arrays)
    extras = {"J_regressor": csc_matrix(arrays["J_regressor"]), "bs_style": "lbs", "unused": {1}}
    torch.testing.assert_close(read_mano(saved(arrays | extras, protocol)), read_mano("hand.npz"))


def test_a_pickle_runs_no_code(arrays):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    with pytest.raises(InputError, match="mkdir, which no MANO file needs"):
        read_mano(saved(arrays | {"extra": Payload()}))
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("weights", lambda array: array[:-1], "weights has shape"),
        ("f", lambda array: array + 1, "vertices that do not exist"),
        ("hands_mean", lambda array: array * np.nan, "not finite"),
        ("v_template", lambda array: array * [-1, 1, 1], "left hand"),
        ("kintree_table", lambda array: array[::-1], "MANO's order"),
        ("J_regressor", lambda _: csc_matrix((10**9, 3)), "declares"),
        ("hands_mean", lambda array: array.astype(object), "not a usable"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(arrays, name, change, message):
    with pytest.raises(InputError, match=message):
        read_mano(saved(arrays | {name: change(arrays[name])}))


@pytest.mark.parametrize("length", [0, 1, 1000, -1])
def test_a_truncated_file_is_refused(arrays, length):
    Path("cut.pkl").write_bytes(pickle.dumps(arrays)[:length])
    with pytest.raises(InputError, match=r"cut\.pkl is not a usable MANO file"):
        read_mano("cut.pkl")


@given(
    strategies.lists(strategies.integers(1, 4), max_size=3),
    strategies.sampled_from(["<f8", ">i4", "u1"]),
    strategies.integers(2, 5),
)
def test_any_pickled_array_comes_back(shape, dtype, protocol):
    array = np.arange(np.prod(shape, dtype=int), dtype=dtype).reshape(shape).T
    found = read_pickled_arrays(io.BytesIO(pickle.dumps({"a": array}, protocol)), ("a",))["a"]
    np.testing.assert_array_equal(found, array)


@fuzzing
@given(edits)
def test_a_damaged_pickle_gives_a_finite_hand_or_is_named(arrays, changes):
    # The large arrays go last, so that the changes fall among the pickle's instructions.
    light = {name: array.astype("f2") if array.dtype.kind == "f" else array for name, array in arrays.items()}
    content = pickle.dumps(dict(sorted(light.items(), key=lambda item: item[1].size)), 3)
    Path("hand.pkl").write_bytes(edited(content[:700], changes) + content[700:])
    try:
        outcome = read_mano("hand.pkl")
    except InputError as error:
        outcome = str(error)
    assert "hand.pkl" in outcome if isinstance(outcome, str) else outcome.template.isfinite().all()


def test_derived_axes_close_a_mano_hand_like_the_open_one(samples):
    """The stand-in MANO file has the open hand's proportions."""
    degrees = torch.zeros(1, 5, 3, 3)
    degrees[..., 2] = 40
    hands = [HandModel(), HandModel(read_mano(samples / "oracles/fake_mano_layout.pkl"))]
    torch.testing.assert_close(*(angles_to_rotations(hand, degrees) for hand in hands), atol=0.1, rtol=0)


@pytest.mark.skipif("HANDLAB_MANO" not in os.environ, reason="HANDLAB_MANO does not name a real MANO_RIGHT.pkl")
def test_a_real_mano_file():
    hand = HandModel(read_mano(os.environ["HANDLAB_MANO"]).closed())
    joints = hand(torch.zeros(1, 48)).joints[0]
    assert hand.faces.shape == (1554, 3)
    assert 150 < (joints[12] - joints[0]).norm() < 210
    assert len(sample_poses(hand, 100, Rng(0))) == 100


def test_an_archive_that_unpacks_past_the_limit_is_refused():
    np.savez_compressed("large.npz", v_template=np.zeros(65 << 20, np.uint8))
    with pytest.raises(InputError, match="unpacks to more than 64 MB"):
        read_mano("large.npz")
