"""Score predictions against the truth.

Both files are joints.csv tables, which are paired by frame and joint. With --dataset, both have one row per frame,
with u, v (pixels) and d (mm) for each joint.
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.errors import InputError

EXAMPLE = "handlab score predictions.txt --truth nyu_test_groundtruth_label.txt --dataset nyu"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", type=Path, metavar="PREDICTIONS")
    parser.add_argument("--truth", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--dataset", type=str.lower, choices=("nyu", "icvl", "msra"), help="whose text format the files have"
    )
    parser.add_argument(
        "--joints",
        choices=("standard", "dsf"),
        default="standard",
        help="dsf leaves out wrist and palm joints",
    )
    parser.add_argument("--camera", metavar="CAM", help="fx,fy,cx,cy, in place of the dataset's usual ones")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")


def run(options: Namespace) -> None:
    from handlab.workflows.scoring import score_files, score_tables

    if options.dataset:
        scores = score_files(options.predictions, options.truth, options.dataset, options.joints, options.camera)
    elif options.camera or options.joints != "standard" or ".txt" in options.truth.suffix.lower():
        raise InputError("A benchmark's text files, --camera and --joints need --dataset: nyu, icvl or msra.")
    else:
        scores = score_tables(options.predictions, options.truth)
    if options.json:
        print(json.dumps(scores))
        return
    print(f"{scores['dataset']}: {scores['frames']} frames, {len(scores['joints'])} joints, no alignment")
    if scores.get("labels_scored") != scores.get("labels"):
        frames = [f"{count} frame(s)"] if (count := scores["frames_not_predicted"]) else []
        lacking = ", ".join([*frames, *scores["joints_not_predicted"]]) or "some joints of some frames"
        print(f"Only {scores['labels_scored']} of {scores['labels']} labels are scored. Not predicted: {lacking}.")
    print(f"\n{'average joint error':<22}{scores['aje_mm']:8.2f} mm")
    for joint, error in zip(scores["joints"], scores["per_joint_mm"], strict=True):
        print(f"  {joint:<20}{error:8.2f}")
    shown = ("20", "40", "80")
    print(f"\n{'success (%) within':<22}" + "".join(f"{threshold:>5} mm" for threshold in shown))
    for kind, rates in scores["success_rate"].items():
        print(f"  {kind:<20}" + "".join(f"{rates[threshold]:8.2f}" for threshold in shown))
