"""A walking, jogging and gesturing body, as motion capture records it and as cameras see it.

The world is in millimetres with z up. A segment's own x points forward, y left, and z to the joint that it hangs from.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from datamodules.multiview.humaneva_mocap import MARKERS, Points, Track, body_joints
from datamodules.simulate.shading import skin_colour, unit_sphere
from handlab.geometry.meshes import join_meshes
from handlab.skeletons import BODY15

SHOULDERS_MM, SHOULDER_OFFSETS_MM = 380.0, {"L": 40.0, "R": 40.0}
_SPINE, _HALF_HIPS, _HALF_SHOULDERS, _UPPER_ARM, _FOREARM, _THIGH, _SHIN = 490, 88, 190, 310, 250, 425, 425
_ANKLE_HEIGHT, _PATH_RADIUS, _AXIS_MM = 80, 750, 100
# Strides a second, metres a second, and in degrees the swing of the hips, and the bend of the knees and the elbows.
_GAITS = {"Walking": (0.9, 1.0, 24, 45, 20), "Jog": (1.4, 1.7, 32, 75, 80)}


class _Motion:
    def __init__(self, seconds: Track, rng: np.random.Generator, freedom: float) -> None:
        self.seconds, self.rng, self.freedom = seconds, rng, freedom

    def wander(self, degrees: float) -> Track:
        knots = np.arange(-1, self.seconds.max() + 2, 0.7)
        return CubicSpline(knots, self.rng.normal(0, self.freedom * degrees, len(knots)))(self.seconds)

    def turn(self, axes: str, *degrees: Track) -> Rotation:
        return Rotation.from_euler(axes, np.column_stack(degrees), degrees=True)


def perform(action: str, seconds: Track, rng: np.random.Generator, size: float = 1.0, freedom: float = 1.0) -> Points:
    """Going round in a circle. `freedom` is how far the joints stray from the gait."""
    motion, (strides, speed, swing, knee_bend, elbow_bend) = _Motion(seconds, rng, freedom), _GAITS[action]
    phase = 2 * np.pi * (strides * seconds + rng.random())
    bearing = 1000 * speed * seconds / _PATH_RADIUS + rng.uniform(0, 2 * np.pi)
    hips = _PATH_RADIUS * np.column_stack([np.cos(bearing), np.sin(bearing), 0 * bearing])
    pelvis = motion.turn("ZY", np.degrees(bearing) + 90 + motion.wander(15), motion.wander(3))
    torso = pelvis * motion.turn("ZYX", motion.wander(10), 4 + motion.wander(6), motion.wander(4))
    chest = hips + torso.apply([0, 0, size * _SPINE])
    head = torso * motion.turn("YX", motion.wander(8), motion.wander(5))
    segments = {"PEL": (hips, pelvis, _AXIS_MM), "TRX": (chest, torso, _AXIS_MM), "HED": (chest, head, _AXIS_MM)}

    def hang(name: str, top: Track, rotation: Rotation, length: float) -> Track:
        segments[name] = (top - rotation.apply([0, 0, size * length]), rotation, size * length)  # type: ignore[assignment]
        return segments[name][0]

    for side, sign in (("L", 1), ("R", -1)):
        stride = sign * np.sin(phase)
        thigh = pelvis * motion.turn("YX", -8 - swing * stride + motion.wander(7), sign * (3 + motion.wander(4)))
        shin = thigh * motion.turn("Y", knee_bend * (1 + sign * np.cos(phase)) / 2 + np.abs(motion.wander(9)))
        knee = hang(f"{side}FE", hips + pelvis.apply([0, sign * size * _HALF_HIPS, 0]), thigh, _THIGH)
        hang(f"{side}TI", knee, shin, _SHIN)
        raised = swing * stride - 8 + motion.wander(24), sign * (10 + np.abs(motion.wander(24))), motion.wander(15)
        upper = torso * motion.turn("YXZ", *raised)
        lower = upper * motion.turn("Y", -(elbow_bend + np.abs(motion.wander(30))).clip(0, 140))
        segments[f"{side}CL"] = (chest + torso.apply([-50, sign * size * _HALF_SHOULDERS, -10]), torso, _AXIS_MM)
        hang(f"{side}RA", hang(f"{side}HU", segments[f"{side}CL"][0], upper, _UPPER_ARM), lower, _FOREARM)

    points = {name: chest + rng.normal(0, 150, 3) for name in MARKERS}  # they only say whether a frame is valid
    points |= {
        f"{side}SHO": chest + torso.apply([0, sign * SHOULDERS_MM / 2, 0]) for side, sign in (("L", 1), ("R", -1))
    }
    for name, (origin, rotation, length) in segments.items():
        ends = {"O": (0, 0, 0), "P": (0, 0, length), "A": (_AXIS_MM, 0, 0), "L": (0, _AXIS_MM, 0)}
        points |= {name + end: origin + rotation.apply(step) for end, step in ends.items()}
    positions = np.stack(list(points.values()), axis=1)
    positions[..., 2] += _ANKLE_HEIGHT - np.minimum(points["LTIO"], points["RTIO"])[:, 2:]
    return Points(Path(action), list(points), positions)


def joints_of(points: Points) -> Track:
    return body_joints(points, SHOULDERS_MM, SHOULDER_OFFSETS_MM)


def outfit(rng: np.random.Generator) -> dict[str, NDArray[np.float64]]:
    """A colour for each material."""
    colours = {name: rng.uniform(20, 240, 3) for name in ("shirt", "print", "trousers", "shoes")}
    colours |= {"skin": skin_colour(rng), "hair": rng.uniform(10, 70) * np.array([1.3, 1.0, 0.8])}
    return colours | {"sleeves": colours["skin" if rng.random() < 0.5 else "shirt"]}


def body_mesh(joints: Track, colours: dict[str, NDArray[np.float64]]) -> tuple[torch.Tensor, torch.Tensor, np.ndarray]:
    """Vertices, faces and their colours, from (15, 3) joints. A face, a print and shoes tell front from back."""
    at = dict(zip(BODY15.joints, joints, strict=True))
    up, neck = _unit(at["head"] - at["thorax"]), at["thorax"]
    ahead = _unit(np.cross(at["left_shoulder"] - at["right_shoulder"], neck - at["pelvis"]))
    skull, badge = at["head"] - 95 * up, 0.7 * neck + 0.3 * at["pelvis"] + 85 * ahead
    capsules = [
        (neck, skull, 50, "skin"),
        (skull - 15 * ahead, skull - 15 * ahead - 25 * up, 92, "hair"),
        (skull + 18 * ahead - 20 * up, skull + 22 * ahead - 50 * up, 78, "skin"),
        (badge, badge - 60 * up, 55, "print"),
    ]
    for side in ("left", "right"):
        shoulder, elbow, wrist, hip, knee, ankle = (
            at[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        )
        capsules += [
            (0.6 * neck + 0.4 * shoulder - 70 * up, (hip + at["pelvis"]) / 2 + 90 * up, 105, "shirt"),
            (neck, shoulder, 55, "shirt"),
            (shoulder, elbow, 48, "shirt"),
            (elbow, wrist, 36, "sleeves"),
            (wrist, wrist + 90 * _unit(wrist - elbow), 38, "skin"),
            (hip, knee, 78, "trousers"),
            (knee, ankle, 52, "trousers"),
            (ankle - 35 * up, ankle - 45 * up + 140 * ahead, 42, "shoes"),
        ]
    vertices, faces = join_meshes(*((torch.from_numpy(_capsule(*part[:3]))[None], _FACES) for part in capsules))
    return vertices[0], faces, np.repeat([colours[part[3]] for part in capsules], len(_FACES), axis=0)


_SPHERE, _FACES = unit_sphere(rings=8, sides=10)


def _capsule(start: Track, end: Track, radius: float) -> Track:
    along, sphere = _unit(end - start), _SPHERE.double().numpy()
    across = _unit(np.cross(along, np.eye(3)[np.abs(along).argmin()]))
    return radius * sphere @ np.stack([across, along, np.cross(across, along)]) + np.where(
        sphere[:, 1:2] < 0, start, end
    )


def _unit(vector: Track) -> Track:
    return vector / np.linalg.norm(vector)


def camera_facing(place: Track, target: Track) -> Track:
    """(3, 4) [R | t], held level."""
    forward = _unit(target - place)
    right = _unit(np.cross(forward, [0, 0, 1]))
    rotation = np.stack([right, np.cross(forward, right), forward])
    return np.column_stack([rotation, -rotation @ place])
