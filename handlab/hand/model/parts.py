"""The hand cut into 15 closed parts, for DSF's self-intersection volume."""

import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn

from handlab.geometry.meshes import boundary_edges
from handlab.geometry.precision import full_precision
from handlab.geometry.volumes import shared_volumes
from handlab.hand.model.skinning import HandModel

# The part that each rotating joint moves. The thumb's base belongs to the palm.
_JOINT_PARTS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 0, 13, 14)
_PARENT_PARTS = (0, 0, 1, 2, 0, 4, 5, 0, 7, 8, 0, 10, 11, 0, 13)


class HandParts(nn.Module):
    """The palm, three parts for each finger and two for the thumb. A face goes to the part that moves it most.

    Attributes:
        faces: The hand's, then a fan over every cut. The fans' hubs are numbered after the hand's vertices.
        face_parts: Each face's part.
        hubs: (H, V) weights that give the hubs, which are the means of the cuts' rims.
        apart: (15, 15) true once for each pair of parts that are not joined.
    """

    faces: Tensor
    face_parts: Tensor
    hubs: Tensor
    apart: Tensor

    def __init__(self, hand: HandModel) -> None:
        super().__init__()
        count, hand_faces = len(hand.template), hand.faces.cpu()
        by_part = hand.skin_weights.cpu() @ torch.eye(len(_PARENT_PARTS))[list(_JOINT_PARTS)]
        owners = by_part[hand_faces].sum(1).argmax(1)
        faces, face_parts = [hand_faces], [owners]
        hubs: list[Tensor] = []
        for part in range(len(_PARENT_PARTS)):
            for rim in _rims(hand_faces[owners == part], count):
                faces.append(torch.cat([rim.flip(1), rim.new_full((len(rim), 1), count + len(hubs))], dim=1))
                face_parts.append(torch.full((len(rim),), part))
                hubs.append(rim[:, 0].bincount(minlength=count) / len(rim))
        apart = torch.ones(len(_PARENT_PARTS), len(_PARENT_PARTS)).tril(-1).bool()
        apart[range(len(apart)), _PARENT_PARTS] = False
        buffers = {"faces": torch.cat(faces), "face_parts": torch.cat(face_parts), "hubs": torch.stack(hubs)}
        for name, buffer in (buffers | {"apart": apart}).items():
            self.register_buffer(name, buffer.to(hand.template.device), persistent=False)

    @full_precision
    def self_intersection_cm3(self, vertices_mm: Tensor) -> Tensor:
        """(B,) the volume that parts which are not joined share, summed over the pairs, for (B, V, 3) hands."""
        capped = torch.cat([vertices_mm, self.hubs @ vertices_mm], dim=1)
        shared = [shared_volumes(vertices, self.faces, self.face_parts)[self.apart].sum() for vertices in capped]
        return torch.stack(shared) / 1000


def _rims(faces: Tensor, vertex_count: int) -> list[Tensor]:
    """The directed edges around each opening of a surface."""
    edges = boundary_edges(faces)
    graph = coo_array((torch.ones(len(edges)).numpy(), tuple(edges.T.numpy())), shape=(vertex_count, vertex_count))
    loops = torch.from_numpy(connected_components(graph, directed=False)[1])[edges[:, 0]]
    return [edges[loops == loop] for loop in loops.unique()]
