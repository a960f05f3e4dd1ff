"""Find the hand in each depth frame, and write its joints, its fit and an overlay.

Weights that were trained on colour take photos and videos instead, and a gesture network's take skeleton files.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from handlab.cli.options import add_recording_options, camera_in
from handlab.errors import InputError

EXAMPLE = "handlab predict recording/ --camera kinect2 --out joints/"
_DEPTH_OPTIONS = ("camera", "depth_scale", "fast", "smooth", "mesh")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a frame, a stack, a video or a folder of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    add_recording_options(parser)
    parser.add_argument("--fast", action="store_true", help="one look at each frame, and no fitting of the mesh")
    parser.add_argument("--smooth", action="store_true", help="steady the joints and the mesh over time")
    parser.add_argument("--mesh", action="store_true", help="also write each mesh as OBJ")
    parser.add_argument("--no-overlay", action="store_true", help="write no pictures")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR, and nothing else")


def run(options: Namespace) -> None:
    network = None
    if options.weights is not None:
        from handlab.inference.networks import load_network
        from handlab.methods.gesture.network import GestureNetwork
        from handlab.methods.heatmaps.crop_network import CropNetwork

        if isinstance(network := load_network(options.weights), GestureNetwork):
            return _name_gestures(options, network)
        if isinstance(network, CropNetwork):
            return _find_keypoints(options, network)
    return _find_hands(options, network)


def _name_gestures(options: Namespace, network: Any) -> None:
    from handlab.inference.tables import GESTURES_NAME
    from handlab.runs.gesture_prediction import predict_gestures

    _refuse(options, (*_DEPTH_OPTIONS, "box"), "skeleton files")
    named, unreadable = predict_gestures(network, options.input, options.out, options.overwrite)
    print(f"{named} named{f', {unreadable} unreadable' if unreadable else ''}: see {options.out / GESTURES_NAME}")


def _find_keypoints(options: Namespace, network: Any) -> None:
    from handlab.inference.photo_predictions import predict_photos
    from handlab.inference.photos import PhotoEstimator
    from handlab.runs.hardware import reuse_freed_memory
    from handlab.sensing.photos import list_photos

    _refuse(options, _DEPTH_OPTIONS, "colour photos")
    files = list_photos(options.input)
    reuse_freed_memory()
    statuses = predict_photos(
        PhotoEstimator(network), files, options.out, options.box, not options.no_overlay, options.overwrite
    )
    _sum_up(options, statuses, "The network is sure of nothing there. If the subject is small, give --box.")


def _find_hands(options: Namespace, network: Any) -> None:
    from handlab.sensing.recordings import list_frames

    camera, frames = camera_in(options), list_frames(options.input, report=True)

    from handlab.inference.estimator import HandEstimator
    from handlab.inference.predictions import Prediction

    estimator = HandEstimator.load(fast=options.fast) if network is None else HandEstimator(network, fast=options.fast)
    choices = {name: getattr(options, name) for name in ("hand", "depth_scale", "box", "smooth")}
    job = Prediction(estimator, camera, **choices, meshes=options.mesh, overlays=not options.no_overlay)
    advice = "A hand must be 0.1 to 1.5 m away and clear of other things. Otherwise give --box, or check --camera."
    _sum_up(options, job.run(frames, options.out, options.overwrite), advice)


def _refuse(options: Namespace, names: tuple[str, ...], input_kind: str) -> None:
    if given := [name for name in names if getattr(options, name)] + ["hand"] * (options.hand != "auto"):
        raise InputError(f"These weights read {input_kind}, not depth. Leave --{given[0].replace('_', '-')} out.")


def _sum_up(options: Namespace, statuses: Counter[str], advice_if_none: str) -> None:
    print(f"{', '.join(f'{number} {status}' for status, number in statuses.items())}: see {options.out}")
    if not statuses["ok"]:
        print(advice_if_none)
