"""DSF's loss terms that compare an estimate with known targets, and the collision term.

Values are in crop units and are means, as in the authors' code; the paper prints sums.
"""

from dataclasses import dataclass

from torch import Tensor

from handlab.geometry import CropWindow
from handlab.hand import HandMesh
from handlab.hand.model.spheres import HandSpheres
from handlab.hand.synthesis.sampler import RenderedHands
from handlab.methods.dsf.network import DSFNetwork, Estimate
from handlab.methods.terms import Terms, huber, summed, weighted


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


def rendered_terms(
    network: DSFNetwork, hands: RenderedHands, shown: Tensor, weights: SupervisedWeights
) -> tuple[Terms, list[Estimate]]:
    """Show the network these crops of rendered hands: the terms summed over its stages, and its estimates."""
    crop, window, mesh = hands
    joints_uvd = window.xyz_to_uvd(mesh.joints)
    maps, estimates = network.codec.encode(joints_uvd, crop), network(crop, window, shown)
    return summed(supervised_terms(estimate, maps, mesh, joints_uvd, weights) for estimate in estimates), estimates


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
