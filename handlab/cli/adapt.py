"""Fine-tune on your own depth frames without labels, and check on held-out ones that the mesh fits better.

The result is a folder that --weights accepts. If the fit got worse, it holds the starting weights.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.cli.options import add_recording_options, camera_in, positive

EXAMPLE = "handlab adapt recording/ --camera kinect2 --out adapted/"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="FOLDER", help="a folder of depth frames, or a stack")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add_recording_options(parser)
    parser.add_argument("--minutes", type=positive, default=5.0, metavar="N", help="to train for (default: 5)")


def run(options: Namespace) -> None:
    from handlab.sensing.recordings import list_frames

    camera_in(options)
    frames = list_frames(options.input, report=True)

    from handlab.runs.adapt import AdaptRequest, adapt

    names = ("input", "camera", "out", "weights", "hand", "depth_scale", "box", "minutes")
    comparison = adapt(AdaptRequest(*(getattr(options, name) for name in names)), frames)
    print(f"\n{comparison.summary()}\nReport: {options.out / 'report.html'}\nUse it with --weights {options.out}")
