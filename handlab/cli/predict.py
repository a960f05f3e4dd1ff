"""Find the hand in each depth frame, and write its joints, its fit and an overlay."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.cli.options import positive
from handlab.errors import InputError
from handlab.sensing.cameras import PRESETS, as_camera

EXAMPLE = "handlab predict recording/ --camera kinect2 --out joints/"
_OUTPUTS = ("joints.csv", "frames.csv", "overlays", "meshes")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a depth frame, or a folder of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--camera", metavar="CAM", help=f"fx,fy,cx,cy or one of {', '.join(PRESETS)}")
    parser.add_argument("--weights", metavar="W", help="a weights file, checkpoint or run folder (default: packaged)")
    parser.add_argument("--hand", choices=("auto", "left", "right"), default="auto", help="as it looks in the image")
    parser.add_argument("--depth-scale", type=positive, metavar="MM", help="millimetres in one stored unit")
    parser.add_argument("--mesh", action="store_true", help="also write each mesh as OBJ")
    parser.add_argument("--no-overlay", action="store_true", help="write no pictures")
    parser.add_argument("--overwrite", action="store_true", help=f"replace {', '.join(_OUTPUTS)} in DIR")


def run(options: Namespace) -> None:
    from handlab.sensing.frames import list_frames

    if options.camera is None:
        raise InputError(f"Depth frames need --camera: fx,fy,cx,cy or one of {', '.join(PRESETS)}.")
    camera, frames = as_camera(options.camera), list_frames(options.input)
    earlier = [options.out / name for name in _OUTPUTS if (options.out / name).exists()]
    if earlier and not (options.out / "frames.csv").exists():
        raise InputError(f"{earlier[0]} exists and is not from an earlier prediction. Choose another --out.")
    if earlier and not options.overwrite:
        raise InputError(f"{options.out} already holds results. Choose another --out, or add --overwrite.")

    from handlab.inference.estimator import HandEstimator
    from handlab.inference.predictions import Prediction

    estimator = HandEstimator.load(options.weights)
    job = Prediction(estimator, camera, options.hand, options.depth_scale, options.mesh, not options.no_overlay)
    statuses = job.run(frames, options.out)
    print(f"{', '.join(f'{number} {status}' for status, number in statuses.items())}: see {options.out}")
    if not statuses["ok"]:
        print("A hand must be 0.1 to 1.5 m away and clear of other things. If it is, check --camera and --depth-scale.")
