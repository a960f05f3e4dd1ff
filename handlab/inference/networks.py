"""Any method's stored network."""

from pathlib import Path

from handlab.errors import InputError, naming
from handlab.methods.awr.network import AWRNetwork
from handlab.methods.cpm.network import CPM
from handlab.methods.depth_gan.network import DepthGAN
from handlab.methods.dpn.network import DPN
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.gesture.dgsta import DGSTA
from handlab.methods.gesture.streams import Streams
from handlab.methods.heatmaps.crop_network import CropNetwork
from handlab.methods.network import Network
from handlab.methods.nsrm.network import NSRM
from handlab.methods.pose_network import PoseNetwork
from handlab.methods.stored import read_stored
from handlab.methods.tripose.network import TriPose2D, TriPose3D
from handlab.methods.weight_files import PACKAGED

_KINDS: list[type[Network]] = [DSFNetwork, AWRNetwork, DepthGAN, CPM, DPN, NSRM, TriPose2D, TriPose3D, DGSTA, Streams]
NETWORKS = {kind.method: kind for kind in _KINDS}


def load_network(weights: str | Path | None) -> Network:
    """In evaluation mode; the packaged one by default."""
    stored = read_stored(PACKAGED if weights is None else weights)
    if stored.method not in NETWORKS:
        raise InputError(
            f"{weights} holds a {stored.method}, which finds no joints. Give weights of {', '.join(NETWORKS)}."
        )
    with naming(weights):
        return NETWORKS[stored.method].from_stored(stored).eval()


def load_pose_network(weights: str | Path | None) -> PoseNetwork | CropNetwork:
    if not isinstance(network := load_network(weights), PoseNetwork | CropNetwork):
        raise InputError(f"{weights} names gestures, and finds no joints. Give it to `handlab predict`.")
    return network


def load_depth_network(weights: str | Path | None) -> PoseNetwork:
    if isinstance(network := load_pose_network(weights), CropNetwork):
        raise InputError(f"{weights} reads colour photos, not depth. In Python, open it with handlab.load_rgb.")
    return network
