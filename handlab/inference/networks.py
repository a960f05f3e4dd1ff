"""Opens any method's stored network. The file gives only the method's name, and never a module to import."""

from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import iter_modules

from handlab import methods
from handlab.errors import InputError, naming
from handlab.methods.depth_network import DepthNetwork
from handlab.methods.gesture.network import GestureNetwork
from handlab.methods.heatmaps.colour_network import ColourNetwork
from handlab.methods.network import NETWORKS
from handlab.methods.stored import read_stored
from handlab.methods.weight_files import PACKAGED


def load_network(weights: str | Path | None) -> DepthNetwork | ColourNetwork | GestureNetwork:
    """In evaluation mode; the packaged one by default."""
    stored = read_stored(PACKAGED if weights is None else weights)
    if stored.method not in NETWORKS:
        _import_methods()
    if (kind := NETWORKS.get(stored.method)) is None:
        raise InputError(
            f"{weights} holds a {stored.method}, which is not one of handlab's networks. "
            "Name the file or module that defines it with --plugin, or in Python import it first."
        )
    with naming(weights):
        network = kind.from_stored(stored).eval()
    if not isinstance(network, DepthNetwork | ColourNetwork | GestureNetwork):
        raise InputError(f"{weights} holds a {stored.method}, which finds no joints.")
    return network


def load_pose_network(weights: str | Path | None) -> DepthNetwork | ColourNetwork:
    if isinstance(network := load_network(weights), GestureNetwork):
        raise InputError(f"{weights} names gestures, and finds no joints. Give it to `handlab predict`.")
    return network


def load_depth_network(weights: str | Path | None) -> DepthNetwork:
    if isinstance(network := load_pose_network(weights), ColourNetwork):
        raise InputError(f"{weights} reads colour photos, not depth. In Python, open it with handlab.load_rgb.")
    return network


def _import_methods() -> None:
    """A network registers itself as it is defined: ours in their folders, and others' in their packages."""
    for folder in iter_modules(methods.__path__):
        if folder.ispkg:
            import_module(f"{methods.__name__}.{folder.name}.network")
    for plugin in entry_points(group="handlab.plugins"):
        plugin.load()
