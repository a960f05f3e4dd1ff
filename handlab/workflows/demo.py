"""`handlab demo`: adapt the packaged network to a simulated camera without labels, and show what changed."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from datamodules.simulate.recording import simulate_recording
from datamodules.simulate.sensor import Sensor
from handlab.errors import InputError
from handlab.inference.estimator import HandEstimator
from handlab.metrics.joints import SuccessKind, SuccessRate, joint_errors
from handlab.outputs.atomic import write_text
from handlab.outputs.ownership import OutputFolder, claimed
from handlab.outputs.pages import render_page
from handlab.outputs.records import write_record
from handlab.progress import with_progress
from handlab.sensing.cameras import Camera
from handlab.sensing.depth import read_depth
from handlab.sensing.recordings import list_frames
from handlab.tracking.results import Hand
from handlab.viz.overlays import draw_overlay
from handlab.viz.plots import line_chart, picture_url
from handlab.workflows.adapt import finetune_on

CAMERA = Camera(280, 280, 191.5, 143.5, (288, 384))
# Far coarser than anything that the packaged network was trained on, so that there is something to adapt to.
SENSOR = Sensor(baseline_mm=55, step_mm=16, noise_mm=7, ragged_px=0.6, window_px=3, steepest_degrees=68)
_TIME_LIMIT = "00:00:03:20"  # for processors too slow to finish the steps
_THRESHOLDS_MM = list(range(0, 61, 2))
_CURVES: dict[SuccessKind, str] = {
    "max_frame": "Frames whose worst joint is within the threshold",
    "joint": "Joints within the threshold",
}
_PICTURE_QUANTILES = (0.1, 0.5, 0.75, 0.97)


class DemoSize(NamedTuple):
    training_frames: int = 1000
    held_out_frames: int = 150
    steps: int = 600


def run_demo(out: Path, size: DemoSize = DemoSize()) -> dict[str, float]:
    """Write `out`/report.html, and return the average joint error before and after."""
    with claimed(out, "demo") as folder:
        folder.require_unfinished(["report.html", "demo.json"])
        return _run(folder, size)


def _run(folder: OutputFolder, size: DemoSize) -> dict[str, float]:
    out = folder.path
    with folder.writing(replace_all=True) as scratch:
        simulate_recording(scratch / "recording", size.training_frames, CAMERA, SENSOR, seed=1)  # with no labels
        truth = simulate_recording(scratch / "held-out", size.held_out_frames, CAMERA, SENSOR, seed=2)
    paths = [frame.path for frame in list_frames(out / "held-out")]
    hands = {"before": _predict(HandEstimator.load(), paths, "before")}

    changes = {"data.hand": "right", "trainer.max_steps": size.steps, "trainer.max_time": _TIME_LIMIT}
    adapted = folder.reserve("adapted")
    steps = finetune_on(out / "recording", ",".join(map(str, CAMERA.intrinsics)), adapted, changes)
    hands["after"] = _predict(HandEstimator.load(adapted), paths, "after")
    with folder.writing() as scratch:
        return _report(scratch, size._replace(steps=steps), paths, truth, hands)


def _predict(estimator: HandEstimator, paths: list[Path], when: str) -> dict[int, Hand]:
    frames, tracker = (
        enumerate(with_progress(paths, f"Predicting {when} adaptation")),
        estimator.tracker(CAMERA, "right"),
    )
    return {index: hand for index, path in frames if (hand := tracker(read_depth(path)))}


def _report(
    out: Path, size: DemoSize, paths: list[Path], truth: Tensor, hands: dict[str, dict[int, Hand]]
) -> dict[str, float]:
    if not (scored := sorted(hands["before"].keys() & hands["after"].keys())):
        raise InputError("No hand was found in any held-out frame both before and after adaptation.")
    truth = truth[scored]
    joints = {
        when: torch.from_numpy(np.stack([found[i].joints_xyz_mm for i in scored])) for when, found in hands.items()
    }
    errors = {when: joint_errors(predicted, truth).mean(1) for when, predicted in joints.items()}
    aje_mm = {when: float(frame_errors.mean()) for when, frame_errors in errors.items()}

    lines = []
    for when, found in hands.items():
        fit_mm, overlap = np.mean([(found[i].fit_mm, found[i].overlap) for i in scored], axis=0)
        lines.append(
            [
                when.title(),
                f"{aje_mm[when]:.2f}",
                f"{fit_mm:.2f}",
                f"{overlap:.3f}",
                f"{len(found)} of {len(paths)}",
            ]
        )
    charts = {}
    for kind, title in _CURVES.items():
        curves = {
            when: (_THRESHOLDS_MM, SuccessRate(_THRESHOLDS_MM, kind)(j, truth).tolist()) for when, j in joints.items()
        }
        charts[title] = line_chart(curves, "threshold (mm)", "%")
    pictures = []
    for quantile in _PICTURE_QUANTILES:
        row = int(errors["before"].argsort()[int(quantile * len(scored))])
        depth_mm = read_depth(paths[scored[row]])
        for when, found in hands.items():
            hand = found[scored[row]]
            mesh = (hand.vertices_xyz_mm, hand.faces)
            picture = draw_overlay(
                depth_mm, CAMERA.intrinsics, hand.joints_xyz_mm, mesh=mesh, true_xyz_mm=truth[row].numpy()
            )
            pictures.append((f"{paths[scored[row]].name}, {when}: {errors[when][row]:.1f} mm", picture_url(picture)))

    header = ["Adaptation", "Joint error (mm)", "Mesh fit (mm)", "Overlap", "Hands found"]
    page = render_page("demo.html", header=header, lines=lines, charts=charts, pictures=pictures, **size._asdict())
    write_text(out / "report.html", page)
    write_record(
        out / "demo.json",
        {"simulated": True, **size._asdict(), "scored_frames": len(scored), "aje_mm": aje_mm},
    )
    return aje_mm
