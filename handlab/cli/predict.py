"""Find hands in depth frames, and write their joints, their fit and an overlay.

Weights that were trained on colour take photos and videos instead, and a gesture network's take skeleton files.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.cli.options import add_recording_options, count_or_all, request_in

EXAMPLE = "handlab predict recording/ --camera kinect2 --out joints/"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a frame, a stack, a video or a folder of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    add_recording_options(parser)
    parser.add_argument(
        "--hands", type=count_or_all, default=1, metavar="N|all", help="the most in a frame (default: 1)"
    )
    parser.add_argument("--fast", action="store_true", help="one look at each frame, and no fitting of the mesh")
    parser.add_argument("--smooth", action="store_true", help="steady the joints and the mesh over time")
    parser.add_argument("--mesh", action="store_true", help="also write each mesh as OBJ")
    parser.add_argument(
        "--uvd",
        nargs="?",
        const="own",
        choices=("own", "nyu", "icvl", "msra"),
        help="also write the benchmarks' text format, with the network's own joints or a dataset's",
    )
    parser.add_argument("--no-overlay", action="store_true", help="write no pictures")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in DIR, and nothing else")


def run(options: Namespace) -> None:
    from handlab.workflows.predict import predict

    writer = predict(request_in(options))
    print(f"{', '.join(f'{number} {status}' for status, number in writer.statuses.items())}: see {options.out}")
    if not writer.statuses[writer.success]:
        print(writer.advice)
