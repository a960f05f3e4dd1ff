"""Reads a user's own MANO file."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from handlab.errors import InputError
from handlab.hand.model.assets import DIGITS_IN_JOINT_ORDER, PARENTS, HandAssets, assets_from_arrays
from handlab.hand.model.mano_pickle import read_pickled_arrays

MAX_FILE_BYTES = 64 << 20
_TIPS = (745, 317, 444, 556, 673)  # manopth's choice, thumb first
_THUMB_ROLL_DEGREES = 65  # about its own bone, against the fingers; as on the open hand
_Shapes = dict[str, tuple[int | None, ...]]
_SHAPES: _Shapes = {
    "v_template": (778, 3),
    "f": (None, 3),
    "weights": (778, 16),
    "J_regressor": (16, 778),
    "shapedirs": (778, 3, 10),
    "posedirs": (778, 3, 135),
    "hands_mean": (45,),
    "hands_components": (45, 45),
    "kintree_table": (2, 16),
}
_ADVICE = "Give MANO_RIGHT.pkl from https://mano.is.tue.mpg.de, or leave the option out to use the open hand."


def read_mano(path: str | Path) -> HandAssets:
    """Read MANO_RIGHT.pkl, a re-saved copy, or an .npz with the same names. No code in it runs."""
    arrays = _checked_arrays(Path(path), _SHAPES)
    arrays["tips"] = np.array(_TIPS)
    arrays["joint_axes"] = _joint_axes(arrays["J_regressor"] @ arrays["v_template"], arrays["v_template"])
    return assets_from_arrays(arrays)


def read_mano_poses(path: Path) -> np.ndarray:
    """(N, 15, 3) finger axis-angles of the scans that MANO was learnt from, relative to the flat hand."""
    arrays = _checked_arrays(path, _SHAPES | {"hands_coeffs": (None, 45)})
    return (arrays["hands_coeffs"] @ arrays["hands_components"] + arrays["hands_mean"]).reshape(-1, 15, 3)


def _checked_arrays(path: Path, shapes: _Shapes) -> dict[str, np.ndarray]:
    try:
        arrays = _read_arrays(path, tuple(shapes))
        _check(arrays, shapes)
    except Exception as error:  # a damaged pickle can raise nearly any type
        raise InputError(f"{path} is not a usable MANO file: {error}. {_ADVICE}") from error
    return arrays


def _read_arrays(path: Path, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MB")
    with path.open("rb") as file:
        if path.suffix.lower() != ".npz":
            return read_pickled_arrays(file, names)
        archive = np.load(file, allow_pickle=False)
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_FILE_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_FILE_BYTES >> 20} MB")
        return {name: archive[name] for name in names if name in archive}


def _check(arrays: dict[str, np.ndarray], shapes: _Shapes) -> None:
    for name, expected in shapes.items():
        if name not in arrays:
            raise ValueError(f"it has no {name}")
        shape = arrays[name].shape
        if len(shape) != len(expected) or any(e not in (None, s) for e, s in zip(expected, shape, strict=True)):
            raise ValueError(f"{name} has shape {shape}, not {expected}")
        if not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not finite")
    if arrays["f"].min() < 0 or arrays["f"].max() >= len(arrays["v_template"]):
        raise ValueError("its faces name vertices that do not exist")
    if tuple(arrays["kintree_table"][0, 1:]) != PARENTS[1:]:
        raise ValueError("its joints are not in MANO's order")
    wrist, index, pinky, thumb = (arrays["J_regressor"] @ arrays["v_template"])[[0, 1, 7, 15]]
    if np.cross(pinky - wrist, index - wrist)[1] < 0 or thumb[2] < wrist[2]:
        raise ValueError("it is a left hand, and handlab mirrors images of left hands instead")


def _joint_axes(joints: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    """MANO names no anatomical axes, so take them from the directions of its rest bones."""
    starts = joints[1:].reshape(5, 3, 3)
    tips = vertices[np.array(_TIPS)[DIGITS_IN_JOINT_ORDER]]
    twist = (starts - np.concatenate([starts[:, 1:], tips[:, None]], axis=1)).reshape(15, 3)
    twist /= np.linalg.norm(twist, axis=1, keepdims=True)
    flexion = np.cross(twist, [0, 1, 0])
    flexion /= np.linalg.norm(flexion, axis=1, keepdims=True)
    flexion[12:] = Rotation.from_rotvec(twist[12:] * _THUMB_ROLL_DEGREES, degrees=True).apply(flexion[12:])
    return np.concatenate([np.eye(3)[None], np.stack([twist, np.cross(flexion, twist), flexion], axis=1)])
