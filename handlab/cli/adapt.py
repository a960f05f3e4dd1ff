"""Fine-tune on your own depth frames without labels, and check on held-out ones that the mesh fits better.

The result is a folder that --weights accepts. If the fit got worse, it holds the starting weights.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.cli.options import add_recording_options, positive, request_in

EXAMPLE = "handlab adapt recording/ --camera kinect2 --out adapted/"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="FOLDER", help="a folder of depth frames, or a stack")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add_recording_options(parser)
    parser.add_argument("--minutes", type=positive, default=5.0, metavar="N", help="to train for (default: 5)")


def run(options: Namespace) -> None:
    from handlab.workflows.adapt import adapt

    comparison = adapt(request_in(options), options.minutes)
    print(f"\n{comparison.summary()}\nReport: {options.out / 'report.html'}\nUse it with --weights {options.out}")
