"""A LightningDataModule for each dataset. They load on first use, because importing Lightning is slow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from datamodules.depth.bighand import BigHandDataModule as BigHandDataModule
    from datamodules.depth.folder import DepthFolderDataModule as DepthFolderDataModule
    from datamodules.depth.icvl import ICVLDataModule as ICVLDataModule
    from datamodules.depth.labelled_folder import LabelledDepthDataModule as LabelledDepthDataModule
    from datamodules.depth.msra import MSRADataModule as MSRADataModule
    from datamodules.depth.nyu import NYUDataModule as NYUDataModule
    from datamodules.depth.rendered import RenderedHandsDataModule as RenderedHandsDataModule
    from datamodules.gestures.depth import DHGDepthDataModule as DHGDepthDataModule
    from datamodules.gestures.depth import SHRECDepthDataModule as SHRECDepthDataModule
    from datamodules.gestures.skeletons import DHGDataModule as DHGDataModule
    from datamodules.gestures.skeletons import SHRECDataModule as SHRECDataModule
    from datamodules.multiview.humaneva import HumanEvaDataModule as HumanEvaDataModule
    from datamodules.multiview.humaneva import HumanEvaTriplesDataModule as HumanEvaTriplesDataModule
    from datamodules.rgb.keypoints import KeypointsDataModule as KeypointsDataModule
    from datamodules.rgb.mpii import MPIIDataModule as MPIIDataModule
    from datamodules.rgb.panoptic import PanopticDataModule as PanopticDataModule

_MODULES = {
    "BigHandDataModule": "depth.bighand",
    "DepthFolderDataModule": "depth.folder",
    "DHGDataModule": "gestures.skeletons",
    "DHGDepthDataModule": "gestures.depth",
    "HumanEvaDataModule": "multiview.humaneva",
    "HumanEvaTriplesDataModule": "multiview.humaneva",
    "ICVLDataModule": "depth.icvl",
    "KeypointsDataModule": "rgb.keypoints",
    "LabelledDepthDataModule": "depth.labelled_folder",
    "MPIIDataModule": "rgb.mpii",
    "MSRADataModule": "depth.msra",
    "NYUDataModule": "depth.nyu",
    "PanopticDataModule": "rgb.panoptic",
    "RenderedHandsDataModule": "depth.rendered",
    "SHRECDataModule": "gestures.skeletons",
    "SHRECDepthDataModule": "gestures.depth",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
