"""DSF's loss terms that compare an estimate with known targets, and the collision term.

Values are in crop units and are means, as in the authors' code; the paper prints sums.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from handlab.geometry import CropWindow
from handlab.hand import HandMesh
from handlab.hand.spheres import HandSpheres
from handlab.methods.dsf.network import Estimate

Terms = dict[str, Tensor]
_HUBER_DELTA = 0.01


@dataclass(frozen=True)
class SupervisedWeights:
    """Weights of the terms on rendered hands. 0 switches a term off.

    Attributes:
        pixel: The pixel-wise branch's maps.
        joint: Its decoded joints.
        mesh: The hand model's joints plus its vertices.
        shape: Squared shape coefficients. Pre-training only.
        scale: A hinge against negative scale. Pre-training only.
    """

    pixel: float = 1.0
    joint: float = 100.0
    mesh: float = 100.0
    shape: float = 1000.0
    scale: float = 0.1


def huber(predicted: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    return F.huber_loss(predicted, target, reduction, _HUBER_DELTA)


def weighted(**terms: tuple[float, Callable[[], Tensor]]) -> Terms:
    """Each term times its weight. A term whose weight is 0 is never computed."""
    return {name: weight * compute() for name, (weight, compute) in terms.items() if weight}


def summed(groups: Iterable[Terms]) -> Terms:
    """Add up the terms that share a name, such as those of two stages."""
    totals: Terms = {}
    for terms in groups:
        for name, value in terms.items():
            totals[name] = totals[name] + value if name in totals else value
    return totals


def supervised_terms(
    estimate: Estimate, maps: Tensor, mesh: HandMesh, joints_uvd: Tensor, weights: SupervisedWeights
) -> Terms:
    """Hold both branches to target maps, a target mesh in xyz and target joints in uvd."""
    predicted = estimate.hand.mesh
    return weighted(
        pixel=(weights.pixel, lambda: huber(estimate.maps, maps)),
        joint=(weights.joint, lambda: huber(estimate.joints_uvd, joints_uvd)),
        mesh=(
            weights.mesh,
            lambda: huber(predicted.joints, mesh.joints) + huber(predicted.vertices, mesh.vertices),
        ),
    )


def regularising_terms(estimate: Estimate, weights: SupervisedWeights) -> Terms:
    return weighted(
        shape=(weights.shape, lambda: estimate.hand.shape.square().mean()),
        scale=(weights.scale, lambda: (-estimate.hand.scale).relu().mean()),
    )


def sphere_radii_mm(spheres: HandSpheres, mesh_xyz: HandMesh, window: CropWindow) -> Tensor:
    return spheres.radii(HandMesh(*(points.detach() * window.unit_mm for points in mesh_xyz)))


def collision(
    spheres: HandSpheres, joints_xyz: Tensor, radii_mm: Tensor, window: CropWindow, gate: float | None
) -> Tensor:
    """The mean overlap of a sphere with the others. Those that reach `gate` are ignored as hopeless."""
    per_sphere = spheres.overlaps(joints_xyz * window.unit_mm, radii_mm).sum(-1) / window.unit_mm[:, 0]
    return (per_sphere if gate is None else per_sphere * (per_sphere < gate)).mean()
