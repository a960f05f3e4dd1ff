"""The parametric hand, and training samples rendered from it."""

from handlab.hand.model.assets import HandAssets, open_hand
from handlab.hand.model.mano import read_mano
from handlab.hand.model.skinning import HandMesh, HandModel

__all__ = ["HandAssets", "HandMesh", "HandModel", "open_hand", "read_mano"]
