"""A LightningDataModule for each dataset. They load on first use, because importing Lightning is slow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from datamodules.depth_folder import DepthFolderDataModule
    from datamodules.nyu import NYUDataModule
    from datamodules.rendered import RenderedHandsDataModule

__all__ = ["DepthFolderDataModule", "NYUDataModule", "RenderedHandsDataModule"]
_MODULES = dict(zip(__all__, ("depth_folder", "nyu", "rendered"), strict=True))


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
