"""The base of gesture networks."""

from abc import ABC, abstractmethod
from typing import Any, Self

from torch import Tensor

from handlab.methods.network import Network
from handlab.methods.stored import StoredNetwork
from handlab.skeletons import SHREC22

JOINTS = len(SHREC22.joints)
WRIST, PALM = SHREC22.indices(("wrist", "palm"))


class GestureNetwork(Network, ABC):
    """Its architecture is a dataclass that has `classes`.

    Attributes:
        is_sheared: Which coordinates it was trained on; see `SequenceBatch`.
    """

    def __init__(self, architecture: Any, is_sheared: bool) -> None:
        super().__init__(architecture)
        self.is_sheared = is_sheared

    @abstractmethod
    def probabilities(self, joints_xyz_mm: Tensor, length: Tensor) -> Tensor:
        """(B, classes) for (B, T, 22, 3) padded sequences of (B,) frames."""

    def metadata(self) -> dict[str, Any]:
        return {"skeleton": SHREC22.name, "is_sheared": self.is_sheared}

    @classmethod
    def rebuilt(cls, architecture: Any, stored: StoredNetwork) -> Self:
        return cls(architecture, stored.description["is_sheared"])


def frames_at(joints: Tensor, length: Tensor, times: Tensor) -> Tensor:
    """(B, S, 22, 3) from padded sequences at (B, S) frame numbers, which may be fractions or lie past either end."""
    last = length[:, None] - 1
    times = times.clamp_min(0).minimum(last)
    earlier = times.long()
    before, after = (joints.take_along_dim(rows[..., None, None], 1) for rows in (earlier, (earlier + 1).minimum(last)))
    return before.lerp(after, (times - earlier)[..., None, None].to(joints.dtype))
