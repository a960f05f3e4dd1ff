"""Joints and meshes drawn over depth frames and photos."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from handlab.ops.visible_faces_cpu import cast_rays
from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth, cleaned, undistorted
from handlab.sensing.sources import Frame
from handlab.skeletons import HAND21, Skeleton
from handlab.tracking.results import Hand, Keypoints
from handlab.viz.bodies import with_other_sides
from handlab.viz.keypoints import PANEL, Picture, draw_keypoints, draw_skeleton, draw_truth

_PHOTO_SIDES, _SCENE_SIDE = (384, 960), 640
_LABEL_COLOUR = (255, 235, 120)
_SKIN_COLOUR, _EMPTY_COLOUR = (255, 190, 150), (24, 26, 32)
_SIZE, _CUBE_MM = PANEL, 280.0


def draw_overlay(
    depth_mm: ArrayLike,
    intrinsics: ArrayLike,
    joints_xyz_mm: ArrayLike,
    skeleton: Skeleton = HAND21,
    mesh: tuple[ArrayLike, ArrayLike] | None = None,
    true_xyz_mm: ArrayLike | None = None,
) -> Picture:
    """An RGB close-up of the hand under its joints, with any true joints as rings, and any mesh beside it."""
    joints, (fx, fy, cx, cy) = np.asarray(joints_xyz_mm), np.asarray(intrinsics).tolist()
    framed = joints if true_xyz_mm is None else np.asarray(true_xyz_mm)
    centre = (np.nanmin(framed, 0) + np.nanmax(framed, 0)) / 2
    focal, principal = centre[2] * _SIZE / _CUBE_MM, (_SIZE - 1) / 2 - centre[:2] * _SIZE / _CUBE_MM
    to_frame = np.array([[fx, 0, cx * focal - principal[0] * fx], [0, fy, cy * focal - principal[1] * fy]]) / focal
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    close_up = cv2.warpAffine(np.asarray(depth_mm, np.float32), to_frame, (_SIZE, _SIZE), flags=flags)
    backdrop = depth_picture(np.where(close_up > 0, (close_up - centre[2]) / (_CUBE_MM / 2), 1))
    panel = backdrop.copy()
    if true_xyz_mm is not None:
        labelled = framed[~np.isnan(framed[:, 2])]
        draw_truth(panel, labelled[:, :2] / labelled[:, 2:] * focal + principal)
    draw_skeleton(panel, joints[:, :2] / joints[:, 2:] * focal + principal, skeleton)
    if mesh is None:
        return panel
    vertices, zoomed = np.asarray(mesh[0], np.float32)[None], np.array([[focal, focal, *principal]])
    _, rendered_mm = cast_rays(vertices, np.asarray(mesh[1]), zoomed, (_SIZE, _SIZE))
    return np.hstack([panel, _shaded(rendered_mm[0], backdrop, _CUBE_MM / _SIZE)])


def draw_hand(
    frame: Frame, depth_scale: float | None, hands: Sequence[Hand], skeleton: Skeleton, with_mesh: bool
) -> Picture:
    """A close-up of the only hand."""
    (hand,), (depth_mm, camera) = hands, _straightened(frame, depth_scale)
    mesh = (hand.vertices_xyz_mm, hand.faces) if with_mesh else None
    return draw_overlay(depth_mm, camera.intrinsics, hand.joints_xyz_mm, skeleton, mesh)


def draw_scene(
    frame: Frame, depth_scale: float | None, hands: Sequence[Hand], skeleton: Skeleton, with_mesh: bool
) -> Picture:
    """The whole frame under every hand's joints, side and track, with their meshes beside it."""
    depth_mm, camera = _straightened(frame, depth_scale)
    zoom = _SCENE_SIDE / max(depth_mm.shape)
    size = max(round(zoom * depth_mm.shape[0]), 1), max(round(zoom * depth_mm.shape[1]), 1)
    zoomed = zoom * np.add(camera.intrinsics, (0, 0, 0.5, 0.5)) - (0, 0, 0.5, 0.5)
    scene_mm = cv2.resize(depth_mm, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    middle_mm = float(np.mean([hand.centre_xyz_mm[2] for hand in hands]))
    backdrop = depth_picture(np.where(scene_mm > 0, 0.98 * np.tanh((scene_mm - middle_mm) / _CUBE_MM), 1))
    joints, meshes = backdrop.copy(), backdrop
    for hand in sorted(hands, key=lambda hand: -hand.centre_xyz_mm[2]):
        pixels = hand.joints_xyz_mm[:, :2] / hand.joints_xyz_mm[:, 2:] * zoomed[:2] + zoomed[2:]
        draw_skeleton(joints, pixels, skeleton)
        corner = np.clip(pixels.min(0) - (0, 8), (0, 14), np.subtract(size[::-1], (60, 0))).astype(int).tolist()
        cv2.putText(
            joints, f"{hand.side} {hand.track}", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, _LABEL_COLOUR, 1, cv2.LINE_AA
        )
        if with_mesh:
            _, (rendered_mm,) = cast_rays(hand.vertices_xyz_mm[None], hand.faces, zoomed[None], size)
            meshes = _shaded(rendered_mm, meshes, hand.centre_xyz_mm[2] / zoomed[0])
    return np.hstack([joints, meshes]) if with_mesh else joints


def _straightened(frame: Frame, depth_scale: float | None) -> tuple[Depth, Camera]:
    assert frame.camera is not None
    return undistorted(cleaned(frame.pixels, depth_scale, frame.camera), frame.camera), frame.camera


def draw_photo(photo: Picture, found: Keypoints, skeleton: Skeleton) -> Picture:
    picture = draw_keypoints(
        photo, found.joints_uv, skeleton, longer_side=int(np.clip(max(photo.shape), *_PHOTO_SIDES))
    )
    return picture if found.joints_xyz_mm is None else with_other_sides(picture, found.joints_xyz_mm, skeleton)


def depth_picture(crop: ArrayLike) -> Picture:
    """One normalised crop in grey, with near things bright."""
    depth = np.asarray(crop)[..., None].clip(-1, 1)
    return np.where(depth < 0.99, (150 - 110 * depth).clip(0, 255), _EMPTY_COLOUR).astype(np.uint8)


def _shaded(rendered_mm: NDArray[np.float32], backdrop: Picture, pixel_mm: float) -> Picture:
    """The mesh, lit from the camera."""
    down, across = np.gradient(rendered_mm, pixel_mm)
    light = 0.3 + 0.7 / np.sqrt(1 + down**2 + across**2)
    return np.where(rendered_mm[..., None] > 0, light[..., None] * _SKIN_COLOUR, backdrop).astype(np.uint8)
