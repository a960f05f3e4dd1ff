"""Whole scenes, labelled and rendered on demand: people, their hands, a room and a camera."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.errors import InputError, require_positive
from handlab.geometry.meshes import join_meshes
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.hand.model.regions import Part, face_parts
from handlab.hand.model.skinning import HandMesh, HandModel
from handlab.hand.synthesis.depth_cameras import measure
from handlab.hand.synthesis.people import ArmSampler, seated
from handlab.hand.synthesis.rooms import sample_clutter, sample_furniture, sample_table
from handlab.hand.synthesis.solids import Solids, joined
from handlab.hand.synthesis.viewpoints import sample_fields, sample_viewpoints
from handlab.ops.pinhole import turned_rays
from handlab.ops.visible_faces import visible_faces

HANDS = 4  # the right and left of one person, whom the camera is there for, and those of another


@dataclass(frozen=True)
class Staging:
    """How scenes vary. Each number without a unit is a share of the scenes.

    Attributes:
        poses: Finger poses drawn from the procedural prior once, at the start.
        shape_deviation: Of each shape coefficient.
        distance_mm: Range of distances from the camera to what it looks at.
        empty: With nobody in them.
        elsewhere: Where the camera looks at the body or the room, so that a hand is in view only by chance.
        second_hand: Where the person's other arm is there too.
        second_person: With someone else across the table.
        touching: Of those with a second hand, where it touches the first or nearly does.
        table: With a table.
        flat: Of the hands over a table, those that lie flat on it or are lowered onto it.
        holding: Of the other hands, those that hold something.
        views: Cameras that are worn, that face the person, that are overhead, and that are anywhere.
    """

    poses: int = 100_000
    shape_deviation: float = 1.25
    distance_mm: tuple[float, float] = (150.0, 2000.0)
    empty: float = 0.12
    elsewhere: float = 0.1
    second_hand: float = 0.65
    second_person: float = 0.12
    touching: float = 0.3
    table: float = 0.6
    flat: float = 0.2
    holding: float = 0.3
    views: tuple[float, float, float, float] = (0.35, 0.37, 0.13, 0.15)

    def __post_init__(self) -> None:
        require_positive(poses=self.poses, distance_mm=self.distance_mm[0], views=sum(self.views))
        if self.distance_mm[0] > self.distance_mm[1]:
            raise InputError("In staging, distance_mm goes from near to far.")


class Scenes(NamedTuple):
    """A batch, in millimetres in the sensor's frame.

    Attributes:
        vertices: (B, V, 3) of everything.
        faces: (F, 3).
        face_labels: (F,) a hand's number times `len(Part)`, plus the `Part`. 0 for all else.
        hands: (B, HANDS, V, 3) vertices and (B, HANDS, 21, 3) joints. One that is absent is a point behind the camera.
        is_left: (B, HANDS).
        field: (B, 2, 3) the least and the greatest x / z, y / z and z that the sensor reports.
    """

    vertices: Tensor
    faces: Tensor
    face_labels: Tensor
    hands: HandMesh
    is_left: Tensor
    field: Tensor

    @property
    def centres(self) -> Tensor:
        """(B, HANDS, 3)."""
        return self.hands.joints.mean(2)

    def first(self, count: int) -> "Scenes":
        hands = HandMesh(*(points[:count] for points in self.hands))
        return Scenes(
            self.vertices[:count], self.faces, self.face_labels, hands, self.is_left[:count], self.field[:count]
        )

    def in_field(self, points: Tensor) -> Tensor:
        """Which of (B, 3) points the sensor covers."""
        places = torch.cat([points[..., :2] / points[..., 2:], points[..., 2:]], dim=-1)
        return ((places > self.field[:, 0]) & (places < self.field[:, 1])).all(-1)

    @torch.no_grad()
    @full_precision
    def render(
        self, intrinsics: Tensor, size: tuple[int, int], rng: Rng, rotation: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """(B, H, W) readings and labels, for (B, 4) cameras in the sensor's place, turned from it by (B, 3, 3)."""
        count = len(intrinsics)
        rotation = torch.eye(3, device=rng.device).expand(count, 3, 3) if rotation is None else rotation
        faces, true_mm = visible_faces(self.vertices @ rotation.mT, self.faces, intrinsics, size)
        depth_mm, labels = measure(true_mm, F.pad(self.face_labels, (0, 1))[faces], intrinsics[:, 0], rng)
        x, y, z = turned_rays(intrinsics, size, rotation.mT)
        # Towards the end of its range a sensor sees only islands, of whatever reflects best.
        dullness = 1 + rng.uniform(0, 0.25, count, 1, 1) * rng.field(count, size, 12) * (labels == 0)
        lows, highs = self.field[..., None, None].permute(1, 2, 0, 3, 4)
        for place, low, high in zip((x / z, y / z, depth_mm * z * dullness), lows, highs, strict=True):
            depth_mm = depth_mm * ((place > low) & (place < high))
        return depth_mm, labels * (depth_mm > 0)


class SceneSampler:
    """Stages scenes on the device that `hand` is on."""

    def __init__(self, hand: HandModel, staging: Staging) -> None:
        self.hand, self.staging, self.parts = hand, staging, face_parts(hand)
        self.arms = ArmSampler(hand, staging.poses, staging.shape_deviation)

    @torch.no_grad()
    @full_precision
    def __call__(self, count: int, rng: Rng) -> Scenes:
        staging = self.staging
        first, other = ~rng.chance(staging.empty, count), rng.chance(staging.second_person, count)
        present = first[:, None] & torch.stack([first, rng.chance(staging.second_hand, count), other, other], dim=1)
        has_table = rng.chance(staging.table, count)
        is_flat = has_table[:, None] & rng.chance(staging.flat, count, HANDS)
        arms, forearm_faces = self.arms(is_flat, rng.chance(staging.holding, count, HANDS), rng)
        arms, bodies, top_mm = seated(arms, is_flat, has_table, rng.chance(staging.touching, count), rng)
        bodies = bodies.only(present[:, ::2].repeat_interleave(bodies.centre.shape[1] // 2, dim=1))

        hand, table = arms.hand.joints[:, 0].mean(1), sample_table(top_mm, rng).only(has_table[:, None])
        clutter, furniture = sample_clutter(hand, table, rng), sample_furniture(rng, count)
        target = self._target(hand, clutter, first, rng)
        view = sample_viewpoints(target, top_mm.where(has_table, torch.inf), staging.views, staging.distance_mm, rng)
        # Nothing may pass through a hand, or stand where the camera does.
        kept_clear = torch.cat([arms.hand.joints[:, :2, ::2].flatten(1, 2), view.eye[:, None]], dim=1)
        clutter = clutter.only(~clutter.holds(kept_clear[:, None], 10).any(-1))
        is_room = torch.arange(furniture.centre.shape[1], device=rng.device) == 0
        furniture = furniture.only(furniture.holds(view.eye[:, None, None], 30)[..., 0] == is_room)

        behind = (view.eye - view.to_sensor[:, 2])[:, None, None]
        hands, joints, forearms = (p.where(present[..., None, None], behind) for p in (*arms.hand, arms.forearm))
        vertices, faces = join_meshes(
            *((each, self.hand.faces) for each in hands.unbind(1)),
            *((each, forearm_faces) for each in forearms.unbind(1)),
            joined(bodies, clutter).mesh(rng.uniform(-4, 5, count).relu(), rng),
            arms.held.only(present).mesh(),
            joined(table, furniture).box_mesh(),
        )
        mesh = HandMesh(*(view(points.flatten(1, 2)).view_as(points) for points in (hands, joints)))
        is_left = view.is_mirrored[:, None] ^ (torch.arange(HANDS, device=rng.device) % 2 == 1)
        field = sample_fields(mesh.joints[:, 0], (target - view.eye).norm(dim=1, keepdim=True), rng)
        return Scenes(view(vertices), faces, self._labels(len(forearm_faces), len(faces)), mesh, is_left, field)

    def _target(self, hand: Tensor, clutter: Solids, has_person: Tensor, rng: Rng) -> Tensor:
        """(B, 3) what the camera looks at: the first hand, or else the body or a thing."""
        count = len(hand)
        thing = clutter.centre[torch.arange(count, device=rng.device), rng.integers(clutter.centre.shape[1], count)]
        other = torch.where((has_person & rng.chance(0.8, count))[:, None], rng.normal(170, count, 3), thing)
        return torch.where((has_person & ~rng.chance(self.staging.elsewhere, count))[:, None], hand, other)

    def _labels(self, forearm_faces: int, faces: int) -> Tensor:
        firsts = torch.arange(HANDS, device=self.parts.device) * len(Part)
        hands, forearms = firsts[:, None] + self.parts, (firsts + Part.FOREARM).repeat_interleave(forearm_faces)
        return F.pad(torch.cat([hands.flatten(), forearms]), (0, faces - hands.numel() - len(forearms)))
