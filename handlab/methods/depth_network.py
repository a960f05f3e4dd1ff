"""A network that finds joints in a depth crop."""

from abc import ABC, abstractmethod
from typing import Any, Self

from torch import Tensor

from handlab.geometry import CropWindow
from handlab.methods.network import Network
from handlab.methods.stored import StoredNetwork
from handlab.skeletons import Skeleton


class DepthNetwork(Network, ABC):
    """It knows its joints, and the crops that it was trained on. Its architecture has `crop_size` and `aimed`."""

    def __init__(self, architecture: Any, skeleton: Skeleton, cube_mm: float) -> None:
        super().__init__(architecture)
        self.skeleton, self.cube_mm = skeleton, cube_mm
        self.crop_size: int = architecture.crop_size
        self.aimed: bool = architecture.aimed

    @abstractmethod
    def locate(self, crop: Tensor, window: CropWindow) -> Tensor:
        """(B, K, 3) joints in xyz units, from (B, S, S) normalised crops of right hands."""

    def metadata(self) -> dict[str, Any]:
        return {
            **self.skeleton.stored(),
            "normalisation": "depth from the cube's centre over half its side; background 1",
            "cube_mm": self.cube_mm,
        }

    @classmethod
    def rebuilt(cls, architecture: Any, stored: StoredNetwork) -> Self:
        return cls(architecture, Skeleton.from_stored(stored.description), stored.description["cube_mm"])
