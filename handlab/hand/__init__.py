"""The parametric hand, and training samples rendered from it."""

from handlab.hand.assets import HandAssets, open_hand
from handlab.hand.mano import read_mano
from handlab.hand.model import HandMesh, HandModel

__all__ = ["HandAssets", "HandMesh", "HandModel", "open_hand", "read_mano"]
