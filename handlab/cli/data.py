"""Check a dataset's folder, build its cache ahead of training, or write a simulated one in its format."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.cli.options import count, positive
from handlab.errors import InputError

EXAMPLE = "handlab data simulate nyu data/nyu-simulated && handlab data check nyu data/nyu-simulated"
_ACTIONS = {
    "check": "count the files against what should be there, and draw labels over a few samples",
    "prepare": "build the crop cache now and not at the start of training",
    "simulate": "write a small dataset in the real format",
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    parsers = {}
    for name, summary in _ACTIONS.items():
        example = f"example: handlab data {name} nyu data/nyu"
        parsers[name] = action = actions.add_parser(name, help=summary, description=summary, epilog=example)
        action.add_argument("dataset", metavar="DATASET", help="a name from `handlab list`")
        action.add_argument("root", type=Path, nargs="?", metavar="ROOT", help="default: $HANDLAB_DATA/DATASET")
    for action in (parsers["check"], parsers["prepare"]):
        action.add_argument("--camera", metavar="CAM", help="depth-folder: a preset, or fx,fy,cx,cy")
        action.add_argument("--hand", choices=("left", "right"), default="right", help="depth-folder: as it looks")
        action.add_argument("--depth-scale", type=positive, metavar="MM", help="depth-folder: mm in one unit")
    parsers["check"].add_argument("--out", type=Path, metavar="PNG", help="default: runs/check-DATASET.png")
    parsers["simulate"].add_argument("--frames", type=count, metavar="N", help="to train on")
    parsers["simulate"].add_argument("--test-frames", type=count, metavar="N", help="where there is a test split")
    parsers["simulate"].add_argument("--seed", type=int, default=0)


def run(options: Namespace) -> None:
    from datamodules.catalogue import DEPTH_FOLDER, dataset_named

    dataset = dataset_named(options.dataset)
    if options.action == "simulate":
        if options.test_frames and dataset is DEPTH_FOLDER:
            raise InputError("depth-folder has no test split. Leave --test-frames out.")
        root = options.root or dataset.default_root()
        sizes = {name: number for name in ("frames", "test_frames") if (number := getattr(options, name))}
        dataset.simulate(root, seed=abs(options.seed), **sizes)
        print(f"Simulated {dataset.name} is in {root}")
        return

    settings = {"root": str(dataset.locate(options.root))}
    if dataset is DEPTH_FOLDER:
        if options.camera is None:
            raise InputError("depth-folder needs --camera: a preset, or fx,fy,cx,cy.")
        settings |= {"camera": options.camera, "hand": options.hand, "depth_scale": options.depth_scale}
    data = dataset.open(**settings)
    if options.action == "check":
        from handlab.runs.data_check import check_data

        check_data(data, options.out or Path("runs") / f"check-{dataset.name}.png")
    else:
        for split in ("train", "test"):
            protocol = data.protocol(split)
            print(f"{protocol['split']}: {protocol['frames']} frames cached, {protocol['frames_left_out']} left out")
