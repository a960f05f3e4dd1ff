"""DSF's loss terms on unlabelled depth: model fitting, the two branches teaching each other, collisions."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.errors import require_positive
from handlab.geometry import CropWindow, squared_distance_to_mesh
from handlab.geometry.constants import constant, picked
from handlab.geometry.crops import BACKGROUND, foreground, pixel_centres
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.hand import HandMesh
from handlab.hand.model.spheres import BONES, PALM, HandSpheres
from handlab.methods.dsf import losses
from handlab.methods.dsf.losses import SupervisedWeights
from handlab.methods.dsf.network import DSFNetwork, Estimate
from handlab.methods.terms import Terms, huber, masked_mean, summed, weighted

# How far the hand's box reaches past its joints, in mm along x, y and z. The skin is nearer than the joints.
_BOX_BEFORE_MM, _BOX_AFTER_MM = (25.0, 25.0, 40.0), (25.0, 25.0, 20.0)
_SOLID_DEPTH = 0.95
_OUTLINE_STRIDE, _POINT_GAP = 3, 0.02
# The bone whose fit vouches for each joint after the wrist; a tip uses its digit's last bone.
_JOINT_BONES = [3 * digit + min(joint, 2) for digit in range(5) for joint in range(4)]


@dataclass(frozen=True)
class SelfSupervision:
    """Weights of the terms on real depth, where 0 switches a term off, and their settings.

    Attributes:
        p2m: The pixel-wise branch's joints teach the hand model.
        m2d: Model to data: the rendered depth against the real.
        d2m: Data to model: squared distance from real points to the mesh.
        pd2m: The same within each finger bone.
        m2p: The hand model's joints teach the pixel-wise branch, where the model fits.
        collision: Overlap between the hand's spheres, on rendered hands too.
        outline: Not in the paper: draws vertices that stick out of the real silhouette back into it.
        points: Real points drawn from each image.
        distance_to: What d2m and pd2m measure to. `vertex` is the paper's text; `triangle` its code.
        accept_depth: M2P needs the mean depth error below this.
        accept_distance: M2P needs d2m, and the joint's own bone's pd2m, below this.
        accept_area: What that depth error, summed over the overlap, is divided by.
        collision_gate: Ignore a sphere whose overlaps add up to this, or null for none.
    """

    p2m: float = 100.0
    m2d: float = 0.1
    d2m: float = 1.0
    pd2m: float = 1.0
    m2p: float = 100.0
    collision: float = 1.0
    outline: float = 0.0
    points: int = 2048
    distance_to: Literal["triangle", "vertex"] = "triangle"
    accept_depth: float = 0.04
    accept_distance: float = 0.001
    accept_area: Literal["overlap", "union"] = "overlap"
    collision_gate: float | None = 0.1

    def __post_init__(self) -> None:
        require_positive(points=self.points)


class Evidence(NamedTuple):
    """What a real crop shows of the hand, with the forearm and all else outside the hand's box removed.

    Attributes:
        box: (2, B, 3) lowest and highest corner, in xyz.
        crop: (B, S, S) blank outside the box.
        points: (B, N, 3) drawn from that crop, in xyz.
        present: (B, N) false for padding, where the crop has fewer than N points.
        bones: (B, N) each point's bone, or `PALM`, which padding also gets.
    """

    box: Tensor
    crop: Tensor
    points: Tensor
    present: Tensor
    bones: Tensor


class Misfit(NamedTuple):
    """Per image: (B,) m2d, (B,) the depth error that M2P tests, (B,) d2m and (B, 15) pd2m."""

    m2d: Tensor
    depth_error: Tensor
    d2m: Tensor
    pd2m: Tensor


class RealLosses:
    """Computes the terms for one network."""

    def __init__(
        self,
        network: DSFNetwork,
        spheres: HandSpheres,
        settings: SelfSupervision,
        distillation: SupervisedWeights,
    ) -> None:
        self.network, self.spheres, self.settings, self.distillation = network, spheres, settings, distillation

    @full_precision
    def __call__(self, estimates: list[Estimate], crop: Tensor, window: CropWindow, rng: Rng) -> tuple[Terms, Tensor]:
        """The weighted terms summed over the stages, and the share of joints that M2P accepts."""
        *students, teacher = estimates
        radii_mm = losses.sphere_radii_mm(self.spheres, teacher.hand.mesh, window)
        evidence = self.gather_evidence(teacher, radii_mm, crop, window, rng)
        misfit = self.misfit(teacher.hand.mesh, evidence, window)
        accepted = self.accepted_joints(misfit, evidence)

        pixel_joints, model_joints = teacher.joints_uvd, window.xyz_to_uvd(teacher.hand.mesh.joints)

        def model_to_pixels() -> Tensor:
            return masked_mean(huber(pixel_joints, model_joints.detach(), "none").mean(-1), accepted)

        groups = [
            self._fitting_terms(teacher.hand.mesh, misfit, evidence, radii_mm, window),
            weighted(
                p2m=(self.settings.p2m, lambda: huber(model_joints, pixel_joints.detach())),
                m2p=(self.settings.m2p, model_to_pixels),
            ),
        ]
        for student in students:
            mesh = student.hand.mesh
            radii_mm = losses.sphere_radii_mm(self.spheres, mesh, window)
            groups.append(self._fitting_terms(mesh, self.misfit(mesh, evidence, window), evidence, radii_mm, window))
            groups.append(self._distillation_terms(student, teacher, window))
        return summed(groups), accepted.float().mean()

    @torch.no_grad()
    def gather_evidence(
        self, estimate: Estimate, radii_mm: Tensor, crop: Tensor, window: CropWindow, rng: Rng
    ) -> Evidence:
        low, high = estimate.hand.mesh.joints.aminmax(dim=1)
        before, after = constant([_BOX_BEFORE_MM, _BOX_AFTER_MM], crop)[:, None] / window.unit_mm[:, 0]
        box = torch.stack([low - before, high + after])
        crop = _blank_outside(crop, box, window)

        # The largest random keys are a draw without replacement; background gets the smallest.
        size, depth = crop.shape[-1], crop.flatten(1)
        keys = rng.uniform(1, 2, *depth.shape) * foreground(depth)
        keys, pixel = keys.topk(min(self.settings.points, size * size), sorted=False)
        grid = pixel_centres(size, crop.device)
        points = window.uvd_to_xyz(torch.stack([grid[pixel % size], grid[pixel // size], depth.gather(1, pixel)], -1))
        joints = window.uvd_to_xyz(estimate.joints_uvd)
        bones = self.spheres.label(points * window.unit_mm, joints * window.unit_mm, radii_mm)
        return Evidence(box, crop, points, keys > 0, bones.masked_fill(keys == 0, PALM))

    def misfit(self, mesh: HandMesh, evidence: Evidence, window: CropWindow) -> Misfit:
        rendered = self.network.render(mesh.vertices, window, evidence.crop.shape[-1])
        rendered = _blank_outside(rendered, evidence.box, window)
        difference = (rendered - evidence.crop).abs()
        with torch.no_grad():
            union = foreground(rendered.minimum(evidence.crop)).sum((1, 2))
            overlap = rendered.maximum(evidence.crop) < _SOLID_DEPTH
            area = overlap.sum((1, 2)) if self.settings.accept_area == "overlap" else union
            depth_error = torch.where(overlap.any((1, 2)), (difference * overlap).sum((1, 2)) / area, torch.inf)
        m2d = difference.sum((1, 2)) / union.clamp_min(1) * evidence.present.any(1)

        # One search serves both distances: part 0 is the whole mesh, and the bones follow.
        faces, part_faces = self._surface()
        parts = torch.cat([evidence.present.long() - 1, torch.where(evidence.bones == PALM, -1, evidence.bones + 1)], 1)
        distances = squared_distance_to_mesh(evidence.points.repeat(1, 2, 1), mesh.vertices, faces, parts, part_faces)
        empty, slots = distances.new_zeros(len(distances), BONES + 1), parts.clamp_min(0)
        counts = empty.scatter_add(1, slots, (parts >= 0).to(distances.dtype))
        means = empty.scatter_add(1, slots, distances) / counts.clamp_min(1)
        return Misfit(m2d, depth_error, means[:, 0], means[:, 1:])

    def accepted_joints(self, misfit: Misfit, evidence: Evidence) -> Tensor:
        """(B, 21) true where the model fits both the whole hand and the joint's own bone."""
        limit = self.settings.accept_distance
        whole = (misfit.depth_error < self.settings.accept_depth) & (misfit.d2m < limit) & evidence.present.any(1)
        return whole[:, None] & F.pad(picked(misfit.pd2m, 1, _JOINT_BONES) < limit, (1, 0), value=True)

    def _surface(self) -> tuple[Tensor, Tensor]:
        """The faces to measure to, and which of them the whole hand and each bone own."""
        faces, bone_faces = self.network.hand.faces, self.spheres.bone_faces
        if self.settings.distance_to == "vertex":  # a vertex is a triangle whose corners coincide
            bone_faces = self.spheres.bone_vertices
            faces = torch.arange(bone_faces.shape[1], device=faces.device)[:, None].expand(-1, 3)
        return faces, F.pad(bone_faces, (0, 0, 1, 0), value=True)

    def _fitting_terms(
        self, mesh: HandMesh, misfit: Misfit, evidence: Evidence, radii_mm: Tensor, window: CropWindow
    ) -> Terms:
        settings, joints = self.settings, mesh.joints
        return weighted(
            m2d=(settings.m2d, misfit.m2d.mean),
            d2m=(settings.d2m, misfit.d2m.mean),
            pd2m=(settings.pd2m, misfit.pd2m.mean),
            outline=(settings.outline, lambda: _overhang(mesh.vertices, evidence, window)),
            collision=(
                settings.collision,
                lambda: losses.collision(self.spheres, joints, radii_mm, window, settings.collision_gate),
            ),
        )

    def _distillation_terms(self, student: Estimate, teacher: Estimate, window: CropWindow) -> Terms:
        joints_uvd = teacher.joints_uvd.detach()
        mesh = HandMesh(teacher.hand.mesh.vertices.detach(), window.uvd_to_xyz(joints_uvd))
        terms = losses.supervised_terms(student, teacher.maps.detach(), mesh, joints_uvd, self.distillation)
        return {f"distil_{name}": value for name, value in terms.items()}


def _overhang(vertices_xyz: Tensor, evidence: Evidence, window: CropWindow) -> Tensor:
    """Mean distance in the picture from the vertices to the real points, beyond the gaps between those.

    Rendered depth has no gradient at the silhouette, so without this nothing stops the mesh from swelling.
    """
    vertices, points = (
        window.xyz_to_uvd(xyz)[..., :2] for xyz in (vertices_xyz[:, ::_OUTLINE_STRIDE], evidence.points)
    )
    with torch.no_grad():
        lengths = points.square().sum(-1).masked_fill(~evidence.present, torch.inf)
        nearest = lengths[:, None].baddbmm(vertices, points.mT, alpha=-2).min(-1).indices
    distances = (vertices - points.gather(1, nearest[..., None].expand(-1, -1, 2))).norm(dim=-1)
    return ((distances - _POINT_GAP).relu() * evidence.present.any(1, keepdim=True)).mean()


def _blank_outside(crop: Tensor, box: Tensor, window: CropWindow) -> Tensor:
    x, y, z = window.crop_to_xyz(crop.detach())
    low, high = box[..., None, None].unbind(0)
    margin = (x - low[:, 0]).minimum(high[:, 0] - x).minimum((y - low[:, 1]).minimum(high[:, 1] - y))
    return torch.where(margin.minimum((z - low[:, 2]).minimum(high[:, 2] - z)) >= 0, crop, BACKGROUND)
