"""Camera calibration files: Open3D's, ROS's and OpenCV's, named values in JSON or YAML, and bare numbers."""

import io
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from handlab.errors import InputError
from handlab.outputs.atomic import write_text
from handlab.yaml_files import MAX_BYTES, check_limits

SUFFIXES = (".json", ".yaml", ".yml", ".txt", ".csv", ".npy")
_COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8,), "equidistant": (4,)}
_MODEL_NAMES = {"brown_conrady": "plumb_bob", "radtan": "plumb_bob", "fisheye": "equidistant"}
_MATRIX = ("intrinsic_matrix", "camera_matrix", "k", "cam_k", "intrinsics", "intrinsic", "cameramatrix")
_VALUES = (("fx",), ("fy",), ("cx", "ppx", "x_offset"), ("cy", "ppy", "y_offset"))
_SIZE = (("height", "image_height", "img_height"), ("width", "image_width", "img_width"))
_DISTORTION = ("distortion_coefficients", "d", "coeffs", "dist_coeffs", "distcoeffs", "distortion", "dist")
_NAMED_COEFFICIENTS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
# OpenCV's `%YAML:1.0` is no YAML, and `ros2 topic echo` reports lost messages ahead of the one that it prints.
_PREAMBLE = re.compile(rb"%YAML:[^\n]*|(A message was lost!!!\s+total count change: ?\d+\s+total count: ?\d+---\s*)+")

Entries = dict[str, Any]


class _Loader(yaml.SafeLoader):
    """Reads OpenCV's matrices as the mappings that they are."""

    def construct_matrix(self, node: Any) -> Any:
        return self.construct_mapping(node, deep=True)


_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.construct_matrix)


def read_calibration(path: Path) -> dict[str, Any]:
    """The fields of a `Camera`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is over a megabyte")
        content = _parsed(path.read_bytes(), path.suffix.lower())
        return _fields(_depth_camera(content)) if isinstance(content, dict) else _pinhole(content)
    except OSError as error:
        raise InputError(f"The calibration file {path} cannot be opened: {error.strerror}.") from error
    except (ValueError, TypeError, KeyError, EOFError, OverflowError, RecursionError, yaml.YAMLError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"{path} is not a usable calibration file: {cause}. "
            "Give one of Open3D, ROS or OpenCV, the 3 x 3 matrix, or fx,fy,cx,cy."
        ) from error


def write_calibration(path: Path, intrinsics: list[float], size: tuple[int, int]) -> None:
    """In Open3D's format, whose matrix goes column by column."""
    fx, fy, cx, cy = intrinsics
    entries = {"width": size[1], "height": size[0], "intrinsic_matrix": [fx, 0, 0, 0, fy, 0, cx, cy, 1]}
    write_text(path, json.dumps(entries, indent=1) + "\n")


def _parsed(content: bytes, suffix: str) -> Any:
    if suffix == ".npy":
        import numpy as np  # here, so that asking for help stays instant

        return np.load(io.BytesIO(content)).tolist()
    if suffix == ".json":
        return json.loads(content)
    if suffix not in (".yaml", ".yml") and (numbers := _bare_numbers(content.decode("utf-8-sig"))):
        return numbers
    check_limits(content := _PREAMBLE.sub(b"", content))
    if (document := next(filter(None, yaml.load_all(content, _Loader)), None)) is None:
        raise ValueError("it is empty")
    return document


def _bare_numbers(text: str) -> list[float]:
    """Those of the lines that hold nothing else, so that titles and comments are passed over."""
    numbers: list[float] = []
    for line in text.splitlines():
        cells = re.sub(r'[][(),;"]', " ", line.partition("#")[0]).split()
        if all(re.fullmatch(r"[-+]?\.?\d[\d.]*([eE][-+]?\d+)?", cell) for cell in cells):
            numbers += map(float, cells)
    return [] if re.search(r"^\s*\"?(fx|k|camera_matrix)\"?\s*:", text, re.IGNORECASE | re.MULTILINE) else numbers


def _depth_camera(content: Entries) -> Entries:
    """A file of several cameras must name one of them `depth`."""
    cameras = dict(_cameras_in(content, "", {}))
    named = [name for name in cameras if "depth" in name] or list(cameras)
    if not named:
        raise ValueError("it has neither a camera matrix nor fx, fy, cx and cy")
    if len(named) > 1:
        raise ValueError(f"it is unclear which of its cameras is the depth's: {', '.join(named[:5])}")
    return cameras[named[0]]


def _cameras_in(content: Entries, place: str, outer: Entries) -> Iterator[tuple[str, Entries]]:
    """Each with the plain values of the groups around it, where files put the size and the unit."""
    entries = {str(name).lower(): value for name, value in content.items()}
    groups = {name: value for name, value in entries.items() if isinstance(value, dict) and "data" not in value}
    plain = {name: value for name, value in entries.items() if name not in groups}
    shared = outer | {name: value for name, value in plain.items() if name not in (*_MATRIX, "fx")}
    if plain.keys() & {*_MATRIX, "fx"}:
        yield place or "the outer one", shared | plain
    for name, group in groups.items():
        yield from _cameras_in(group, f"{place}.{name}".lstrip("."), shared)


def _fields(entries: Entries) -> dict[str, Any]:
    matrix = _first(entries, _MATRIX)
    values = [_first(entries, names) for names in _VALUES]
    if matrix is None and None in values:
        raise KeyError(" or ".join(_VALUES[values.index(None)]))
    size = [_first(entries, names) for names in _SIZE]
    return {
        **_pinhole(values if matrix is None else matrix),
        **_lens(entries),
        "size": None if None in size else tuple(map(int, size)),
        "unit_mm": _unit_mm(entries.get("depth_scale")),
    }


def _pinhole(entry: Any) -> dict[str, Any]:
    """From the four values, or a matrix that is 3 x 3, 3 x 4 or 4 x 4."""
    numbers = _numbers(entry)
    if len(numbers) == 4:
        return dict(zip(("fx", "fy", "cx", "cy"), numbers, strict=True))
    width = {9: 3, 12: 4, 16: 4}.get(len(numbers))
    matrix = [numbers[row * width :][:3] for row in range(3)] if width else None
    if matrix is None or matrix[2][2] != 1 or (any(matrix[2][:2]) and (matrix[0][2] or matrix[1][2])):
        raise ValueError(f"its {len(numbers)} numbers are not a 3 x 3 pinhole matrix")
    (fx, _, cx), (_, fy, cy), (cx_by_columns, cy_by_columns, _) = matrix
    return {"fx": fx, "fy": fy, "cx": cx + cx_by_columns, "cy": cy + cy_by_columns}


def _lens(entries: Entries) -> dict[str, Any]:
    named = str(_first(entries, ("distortion_model", "model")) or "plumb_bob").lower().rpartition(".")[2]
    model = _MODEL_NAMES.get(named, named)
    order = ("k1", "k2", "k3", "k4") if model == "equidistant" else _NAMED_COEFFICIENTS
    distortion = _numbers(_first(entries, _DISTORTION) or [entries.get(name, 0) for name in order])
    if not any(distortion) and model != "equidistant":
        distortion = []
    elif len(distortion) not in _COEFFICIENTS.get(model, ()):
        raise ValueError(f"it has {len(distortion)} coefficients for {model}, and handlab knows {_COEFFICIENTS}")
    return {"distortion": tuple(distortion), "fisheye": model == "equidistant"}


def _unit_mm(depth_scale: Any) -> float | None:
    """Open3D writes the units in a metre, RealSense the metres in a unit, and BOP the millimetres in one."""
    if depth_scale is None:
        return None
    if not 0 < (scale := float(depth_scale)) < math.inf:
        raise ValueError(f"its depth_scale is {scale}")
    return float(f"{1000 / scale if scale > 50 else 1000 * scale if scale < 0.02 else scale:.6g}")


def _first(entries: Entries, names: tuple[str, ...]) -> Any:
    return next((entries[name] for name in names if entries.get(name) is not None), None)


def _numbers(entry: Any) -> list[float]:
    values = entry["data"] if isinstance(entry, dict) else entry
    if not isinstance(values, list):
        raise ValueError(f"it has {str(values)[:40]!r} where a list of numbers belongs")
    return [float(number) for value in values for number in (value if isinstance(value, list) else [value])]
