"""Check, cache or simulate a dataset, fit poses to its labels, regenerate its skeletons, or generate depth."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from datamodules.catalogue import DEPTH_FOLDER, LABELLED_DEPTH, Dataset, dataset_named
from handlab.cli.options import count, positive
from handlab.errors import InputError
from handlab.outputs.ownership import require_replaceable

EXAMPLE = "handlab data simulate nyu data/nyu-simulated && handlab data check nyu data/nyu-simulated"
_ACTIONS = {
    "check": "count the files against what should be there, and draw labels over a few samples",
    "prepare": "build the crop cache now and not at the start of training",
    "simulate": "write a small dataset in the real format",
    "fit-poses": "fit the hand model to the training labels, for DSF to render hands in those poses",
    "regenerate": "estimate a gesture dataset's skeletons from its depth, as a new dataset. Repeat it to resume",
}
_EXAMPLES = {"fit-poses": "nyu data/nyu --out poses.safetensors", "regenerate": "shrec data/shrec --out data/shrec-dsf"}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    parsers = {}
    for name, summary in _ACTIONS.items():
        example = f"example: handlab data {name} {_EXAMPLES.get(name, 'nyu data/nyu')}"
        parsers[name] = action = actions.add_parser(name, help=summary, description=summary, epilog=example)
        action.add_argument("dataset", metavar="DATASET", help="a name from `handlab list`")
        action.add_argument("root", type=Path, nargs="?", metavar="ROOT", help="default: $HANDLAB_DATA/DATASET")
    for action in (parsers["check"], parsers["prepare"]):
        action.add_argument("--camera", metavar="CAM", help="your own frames: a preset, or fx,fy,cx,cy")
        action.add_argument("--hand", choices=("left", "right"), help="your own frames: as it looks")
        action.add_argument("--depth-scale", type=positive, metavar="MM", help="your own frames: mm in one unit")
    parsers["check"].add_argument("--out", type=Path, metavar="PNG", help="default: runs/check-DATASET.png")
    parsers["simulate"].add_argument("--frames", type=count, metavar="N", help="to train on")
    parsers["simulate"].add_argument("--test-frames", type=count, metavar="N", help="where there is a test split")
    parsers["simulate"].add_argument("--seed", type=int, default=0)
    parsers["fit-poses"].add_argument("--out", type=Path, required=True, metavar="BANK", help="a new file")
    parsers["fit-poses"].add_argument("--mano", type=Path, metavar="FILE", help="default: the open hand")
    parsers["fit-poses"].add_argument("--count", type=count, default=413_000, metavar="N", help="at most this many")
    parsers["regenerate"].add_argument("--weights", metavar="W", help="of a pose network (default: packaged)")
    parsers["regenerate"].add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")

    summary = "draw a labelled depth image of each pose with a depth GAN's generator"
    example = "example: handlab data generate poses.txt --weights runs/depth-gan-joint --out generated/"
    generate = actions.add_parser("generate", help=summary, description=summary, epilog=example)
    generate.add_argument(
        "poses", type=Path, metavar="POSES", help="rows of x y z in mm for each joint, or a pose bank"
    )
    generate.add_argument("--weights", required=True, metavar="W", help="a weights file, checkpoint or run folder")
    generate.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    generate.add_argument("--seed", type=int, default=0, help="of a generator that takes noise")


def run(options: Namespace) -> None:
    if options.action == "generate":
        from handlab.workflows.generation import generate_images

        written = generate_images(options.poses, options.weights, options.out, abs(options.seed))
        print(f"{written} generated images and their labels are in {options.out}")
        return
    action = {
        "simulate": _simulate,
        "fit-poses": _fit_poses,
        "regenerate": _regenerate,
        "check": _check,
        "prepare": _prepare,
    }[options.action]
    action(dataset_named(options.dataset), options)


def _simulate(dataset: Dataset, options: Namespace) -> None:
    root = options.root or dataset.default_root()
    sizes = {name: number for name in ("frames", "test_frames") if (number := getattr(options, name))}
    dataset.simulate(root, seed=abs(options.seed), **sizes)
    print(f"Simulated {dataset.name} is in {root}")


def _fit_poses(dataset: Dataset, options: Namespace) -> None:
    if dataset is DEPTH_FOLDER or dataset.depth_datamodule or not dataset.has_depth:
        raise InputError(f"{dataset.name} has no 3D hand labels to fit poses to.")
    require_replaceable(options.out)
    if options.out.suffix.lower() != ".safetensors":
        raise InputError(f"A pose bank is a safetensors file: give --out {options.out.with_suffix('.safetensors')}.")
    root = dataset.locate(options.root)
    from handlab.workflows.pose_fitting import WORST_KEPT_MM, build_bank

    bank = build_bank(dataset.open(root=str(root), centres="found"), options.out, options.mano, options.count)
    print(
        f"Fitted {bank.fitted} poses, {bank.poses_a_second:.0f} a second, with a mean error of {bank.error_mm:.2f} mm."
    )
    print(f"The {bank.kept} that are within {WORST_KEPT_MM:.0f} mm are in {options.out}")


def _regenerate(dataset: Dataset, options: Namespace) -> None:
    if not dataset.depth_datamodule:
        raise InputError(f"{dataset.name} is not a dataset of gestures. Name shrec or dhg.")
    data = _opened(dataset, options)
    from handlab.workflows.regeneration import regenerate

    distance_mm = regenerate(data, options.weights, options.out)["train/tracker_distance_mm"]
    print(f"The skeletons are in {options.out}. The training ones lie {distance_mm:.1f} mm from the tracker's.")


def _check(dataset: Dataset, options: Namespace) -> None:
    data = _opened(dataset, options)
    from handlab.workflows.data_check import check_data, default_picture

    check_data(data, options.out or default_picture(dataset.name))


def _prepare(dataset: Dataset, options: Namespace) -> None:
    for protocol in map(_opened(dataset, options).protocol, ("train", "test")):
        print(f"{protocol['split']}: {protocol['frames']} frames ready, {protocol['frames_left_out']} left out")


def _opened(dataset: Dataset, options: Namespace) -> Any:
    settings: dict[str, Any] = {"root": str(dataset.locate(options.root))}
    if dataset is DEPTH_FOLDER and options.camera is None:
        raise InputError("depth-folder needs --camera: a preset, a calibration file, or fx,fy,cx,cy.")
    if dataset in (DEPTH_FOLDER, LABELLED_DEPTH):
        default_hand = "right" if dataset is DEPTH_FOLDER else None
        settings |= {"camera": options.camera, "hand": options.hand or default_hand, "depth_scale": options.depth_scale}
    return dataset.open(**settings)
