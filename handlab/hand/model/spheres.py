"""DSF's 66 spheres, which fill a hand and adapt to its thickness.

The palm has 21: the wrist, and four on the ray to each digit. Each of the 15 finger bones has three.
"""

import torch
from torch import Tensor, nn

from handlab.geometry.precision import full_precision
from handlab.hand.model.assets import BONE_JOINTS
from handlab.hand.model.skinning import HandMesh, HandModel

PALM = -1
BONES = 15
_PALM_SPHERES = 21
_NEAREST_VERTICES = 10
_TIP_THINNING = 1.5
_WRIST_MARGIN_MM, _WRIST_RANGE_MM = 6.25, (1.25, 50.0)
_BONE_SKIN_WEIGHT = 0.1


class HandSpheres(nn.Module):
    """Places the spheres in meshes of one hand model, in millimetres.

    Attributes:
        bones: (66,) each sphere's bone, from the thumb's first to the pinky's last, or `PALM`.
        bone_vertices: (15, V) the vertices that each bone moves. Neighbouring bones share some.
        bone_faces: (15, F) the faces that have one of those vertices.
        may_collide: (66, 66) 1 for pairs that do not overlap by construction.
    """

    blend: Tensor
    bones: Tensor
    bone_vertices: Tensor
    bone_faces: Tensor
    may_collide: Tensor
    supports: Tensor
    is_support: Tensor
    rotating: Tensor

    def __init__(self, hand: HandModel) -> None:
        super().__init__()
        regressor = hand.joint_regressor[[0, *BONE_JOINTS]].cpu()
        weight, supports = regressor.topk(max(int((regressor > 0).sum(1).max()), _NEAREST_VERTICES))
        blend, bones = _layout()
        bone_vertices = hand.skin_weights[:, BONE_JOINTS].T > _BONE_SKIN_WEIGHT
        buffers = {
            "blend": blend,
            "bones": bones,
            "bone_vertices": bone_vertices,
            "bone_faces": bone_vertices[:, hand.faces].any(-1),
            "may_collide": _may_collide(bones).float(),
            "supports": supports,
            "is_support": weight > 0,
            "rotating": torch.tensor([0, *(joint for joint in range(21) if joint % 4)]),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer.contiguous().to(hand.template.device), persistent=False)

    @full_precision
    def centres(self, joints: Tensor) -> Tensor:
        """(B, 66, 3) from (B, 21, 3)."""
        return self.blend @ joints

    @torch.no_grad()
    @full_precision
    def radii(self, mesh: HandMesh) -> Tensor:
        """(B, 66), from the distance between each joint and the skin around it."""
        distances = (mesh.vertices[:, self.supports] - mesh.joints[:, self.rotating, None]).norm(dim=-1)
        nearest = distances.masked_fill(~self.is_support, torch.inf).topk(_NEAREST_VERTICES, largest=False).values
        radii = nearest.nan_to_num(posinf=0).sum(-1) / self.is_support[:, :_NEAREST_VERTICES].sum(-1)
        wrist, digits = (radii[:, :1] - _WRIST_MARGIN_MM).clamp(*_WRIST_RANGE_MM), radii[:, 1:].view(-1, 5, 3)
        with_tips = torch.cat([digits, digits[..., 2:] / _TIP_THINNING], dim=-1)
        return torch.cat([wrist, with_tips.flatten(1)], dim=1) @ self.blend.T

    @full_precision
    def overlaps(self, joints: Tensor, radii: Tensor) -> Tensor:
        """(B, 66, 66) how far each pair of spheres that should stay apart reaches into each other."""
        centres = self.centres(joints - joints[:, :1].detach())
        return (radii[:, None] + radii[..., None] - _distances(centres, centres)).relu() * self.may_collide

    @torch.no_grad()
    @full_precision
    def label(self, points: Tensor, joints: Tensor, radii: Tensor) -> Tensor:
        """(B, N) the bone of the sphere whose surface is nearest to each of (B, N, 3) points."""
        wrist = joints[:, :1]
        to_centres = _distances(points - wrist, self.centres(joints - wrist))
        return self.bones[to_centres.sub_(radii[:, None]).abs_().min(-1).indices]


def _distances(first: Tensor, second: Tensor) -> Tensor:
    """`torch.cdist` as one product, with a backward pass that is several times quicker on a CPU."""
    squares = first.square().sum(-1)[..., None] + second.square().sum(-1)[:, None]
    return squares.baddbmm_(first, second.mT, alpha=-2).clamp_min_(1e-4).sqrt_()


def _layout() -> tuple[Tensor, Tensor]:
    joints = torch.eye(21)
    palm = [joints[0].lerp(joints[1 + 4 * digit], step / 5) for digit in range(5) for step in range(1, 5)]
    starts = [1 + 4 * digit + bone for digit in range(5) for bone in range(3)]
    fingers = [joints[start].lerp(joints[start + 1], step / 3) for start in starts for step in range(3)]
    bones = torch.cat([torch.full((_PALM_SPHERES,), PALM), torch.arange(BONES).repeat_interleave(3)])
    return torch.stack([joints[0], *palm, *fingers]), bones


def _may_collide(bones: Tensor) -> Tensor:
    digits = bones.div(3, rounding_mode="floor")
    touching = (digits[:, None] == digits) & ((bones[:, None] - bones).abs() <= 1)
    for digit in range(5):
        touching[4 * digit + 4, bones == 3 * digit] = True
    touching[:_PALM_SPHERES, _PALM_SPHERES : _PALM_SPHERES + 4] = True
    return ~(touching | touching.T)
