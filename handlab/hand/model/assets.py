"""The arrays that define a right hand.

At rest the fingers point along -x, the palm faces -y and the thumb is towards +z. Rotating joints are in
MANO's order: the wrist, then three each for index, middle, pinky, ring and thumb.
"""

from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.meshes import boundary_edges

PARENTS = (-1, 0, 1, 2, 0, 4, 5, 0, 7, 8, 0, 10, 11, 0, 13, 14)
# The 16 rotating joints followed by the five tips (thumb first), rearranged into HAND21's order.
TO_HAND21 = (0, 13, 14, 15, 16, 1, 2, 3, 17, 4, 5, 6, 18, 10, 11, 12, 19, 7, 8, 9, 20)
# The digits in joint order, each as its place in a list that runs from thumb to pinky.
DIGITS_IN_JOINT_ORDER = [1, 2, 4, 3, 0]
# The joint that turns each of the 15 finger bones, from the thumb's first bone to the pinky's last.
BONE_JOINTS = tuple(joint for joint in TO_HAND21 if 0 < joint < 16)


class HandAssets(NamedTuple):
    """A skinned hand, in millimetres.

    Attributes:
        template: (V, 3) rest vertices.
        faces: (F, 3).
        skin_weights: (V, 16).
        joint_regressor: (16, V).
        shape_directions: (S, 3, V).
        pose_directions: (135, 3, V) pose correctives, or (0, 3, V) for a hand without them.
        pose_mean: (45,) axis-angles.
        pose_components: (45, 45), one component a row.
        tips: (5,) fingertip vertices, thumb first.
        joint_axes: (16, 3, 3) each joint's twist, spread and flexion axes, as rows.
    """

    template: Tensor
    faces: Tensor
    skin_weights: Tensor
    joint_regressor: Tensor
    shape_directions: Tensor
    pose_directions: Tensor
    pose_mean: Tensor
    pose_components: Tensor
    tips: Tensor
    joint_axes: Tensor

    def closed(self) -> "HandAssets":
        """This hand with an open wrist capped by a fan around one new vertex, the mean of the rim."""
        edges = boundary_edges(self.faces)
        if not len(edges):
            return self

        def extended(array: Tensor, axis: int) -> Tensor:
            return torch.cat([array, array.index_select(axis, edges[:, 0]).mean(axis, keepdim=True)], axis)

        fan = torch.cat([edges.flip(1), edges.new_full((len(edges), 1), len(self.template))], dim=1)
        return self._replace(
            template=extended(self.template, 0),
            faces=torch.cat([self.faces, fan]),
            skin_weights=extended(self.skin_weights, 0),
            joint_regressor=torch.cat([self.joint_regressor, self.joint_regressor.new_zeros(16, 1)], dim=1),
            shape_directions=extended(self.shape_directions, 2),
            pose_directions=extended(self.pose_directions, 2),
        )

    def skeletal(self) -> "HandAssets":
        """Vertices at the 16 rotating joints and the five tips, and no faces."""
        vertices = torch.eye(len(self.template), device=self.template.device)
        blend, joints = torch.cat([self.joint_regressor, vertices[self.tips]]), vertices[:16, :21]
        return self._replace(
            template=blend @ self.template,
            faces=self.faces[:0],
            skin_weights=torch.cat([joints[:, :16], self.skin_weights[self.tips]]),
            joint_regressor=joints,
            shape_directions=self.shape_directions @ blend.T,
            pose_directions=F.pad(self.pose_directions[..., self.tips], (16, 0)),
            tips=torch.arange(16, 21, device=self.tips.device),
        )


def assets_from_arrays(arrays: dict[str, np.ndarray]) -> HandAssets:
    """Convert arrays with MANO's names, layout and metres, plus `tips` and `joint_axes`."""
    optional = {
        "posedirs": np.zeros((len(arrays["v_template"]), 3, 0)),
        "hands_mean": np.zeros(45),
        "hands_components": np.eye(45),
    }
    arrays = optional | arrays

    def floats(name: str, scale: float = 1) -> Tensor:
        return torch.from_numpy(arrays[name].astype(np.float64) * scale).float().contiguous()

    return HandAssets(
        template=floats("v_template", 1000),
        faces=torch.from_numpy(arrays["f"].astype(np.int64)).contiguous(),
        skin_weights=floats("weights"),
        joint_regressor=floats("J_regressor"),
        shape_directions=floats("shapedirs", 1000).permute(2, 1, 0).contiguous(),
        pose_directions=floats("posedirs", 1000).permute(2, 1, 0).contiguous(),
        pose_mean=floats("hands_mean"),
        pose_components=floats("hands_components"),
        tips=torch.from_numpy(arrays["tips"].astype(np.int64)),
        joint_axes=floats("joint_axes"),
    )


def open_hand() -> HandAssets:
    """The packaged hand: 800 vertices, closed, derived from MakeHuman's CC0 assets."""
    with files(__package__).joinpath("open_hand.npz").open("rb") as file:
        return assets_from_arrays(dict(np.load(file)))
