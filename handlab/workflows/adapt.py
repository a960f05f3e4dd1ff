"""`handlab adapt`: DSF's fine-tuning on a user's recording, kept only if held-out frames fit better."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from handlab.errors import InputError
from handlab.geometry.mesh_fit import MeshFit
from handlab.inference.backends import usable_device
from handlab.inference.estimator import HandEstimator
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.stored import read_stored
from handlab.methods.weight_files import PACKAGED, WEIGHTS_NAME
from handlab.outputs.atomic import write_text
from handlab.outputs.ownership import OutputFolder, claimed
from handlab.outputs.pages import render_page
from handlab.outputs.records import write_record
from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth, undistorted
from handlab.sensing.recordings import DepthFiles, FrameFile, list_frames
from handlab.sensing.sources import Unreadable
from handlab.sequences import subsampled
from handlab.tracking.backends import Segment
from handlab.tracking.estimation import PoseEstimate
from handlab.tracking.results import Hand, Points, Side
from handlab.training.configs import EXPERIMENTS, Settings, as_arguments
from handlab.training.trainer import run_trainer
from handlab.viz.overlays import draw_overlay
from handlab.viz.plots import line_chart, picture_url
from handlab.workflows.predict import Request, track_hands

FEWEST_FRAMES, MOST_FRAMES = 10, 3000
_HELD_OUT_SHARE, _MOST_COMPARED = 0.2, 200
_PICTURE_QUANTILES = (0.1, 0.5, 0.75, 0.97)
_TRAINING, _HANDS = "training", "training/hands.json"
_RESULTS = (WEIGHTS_NAME, "report.html", "adapt.json")


class Place(NamedTuple):
    """Where a hand is in a frame: its side, the detector's centre, and the middle of its joints."""

    side: Side
    centre_xyz_mm: Points
    middle_xyz_mm: Points


def own_answer(estimator: HandEstimator, segment: Segment, camera: Camera, place: Place) -> Hand:
    """The network's own mesh, with no averaging or fitting to flatter it, and however badly it fits."""
    estimate = PoseEstimate(estimator.backend, segment, [place.side], place.middle_xyz_mm)
    return estimate.measured(estimate.hand(place.side, camera, fast=True))


def mean_fit(hands: Sequence[Hand]) -> MeshFit:
    return MeshFit(*torch.from_numpy(np.mean([(hand.fit_mm, hand.overlap) for hand in hands], axis=0)))


class Comparison(NamedTuple):
    """Means over the same frames."""

    frames: int
    before: MeshFit
    after: MeshFit

    @property
    def is_better(self) -> bool:
        return bool(self.after.misfit_mm < self.before.misfit_mm)

    def summary(self) -> str:
        verdict = (
            "Adaptation improved the fit, so the adapted weights were kept."
            if self.is_better
            else "Adaptation made the fit worse, so the starting weights were kept."
        )
        return (
            f"On {self.frames} held-out frames, fit_mm went from {self.before.distance_mm:.2f} to "
            f"{self.after.distance_mm:.2f} and overlap from {self.before.overlap:.3f} to {self.after.overlap:.3f}. "
            f"{verdict}"
        )


def adapt(request: Request, minutes: float) -> Comparison:
    """Write the chosen weights, a report and adapt.json into `request.out`. An interrupted run can be repeated."""
    with claimed(request.out, "adapt", _unlisted_results) as folder:
        folder.require_unfinished(_RESULTS)
        return _adapt(request, minutes, folder)


def _unlisted_results(out: Path) -> list[str]:
    return [_TRAINING, _HANDS] if (out / _HANDS).is_file() else []


def _adapt(request: Request, minutes: float, folder: OutputFolder) -> Comparison:
    start = read_stored(request.weights or PACKAGED)
    before = HandEstimator(DSFNetwork.from_stored(start), request.device, fast=True)
    places = _find_hands(before, request, subsampled(list_frames(request.input, report=True), MOST_FRAMES))
    # Neighbours look alike, so frames from the end are a fairer test than frames from here and there.
    found, cut = list(places), int(len(places) * (1 - _HELD_OUT_SHARE))
    steps = _train(request, minutes, folder, {frame: places[frame] for frame in found[:cut]})

    after, camera, held_out = (
        HandEstimator.load(request.out / _TRAINING, request.device, fast=True),
        request.depth_camera(),
        [],
    )
    hands: dict[str, list[Hand]] = {"before": [], "after": []}
    for frame in subsampled(found[cut:], _MOST_COMPARED):
        if segment := before.detector.segment(_read(request, frame), camera, places[frame].centre_xyz_mm):
            held_out.append(frame)
            for estimator, answers in zip((before, after), hands.values(), strict=True):
                answers.append(own_answer(estimator, segment, camera, places[frame]))
    comparison = Comparison(len(held_out), *map(mean_fit, hands.values()))
    with folder.writing() as scratch:
        _report(scratch, request, held_out, hands, comparison, trained_frames=cut, steps=steps)
        (read_stored(request.out / _TRAINING) if comparison.is_better else start).write(scratch / WEIGHTS_NAME)
    return comparison


def _read(request: Request, frame: FrameFile) -> Depth:
    return undistorted(frame.read(request.depth_scale, request.depth_camera()), request.depth_camera())


def _find_hands(estimator: HandEstimator, request: Request, frames: Sequence[FrameFile]) -> dict[FrameFile, Place]:
    places, problem = {}, None
    tracked = track_hands(estimator, DepthFiles(frames, request.depth_camera()), request)
    for frame, item in zip(frames, tracked, strict=True):
        if isinstance(item, Unreadable):
            problem = problem or item.error
        elif hands := item[1]:
            places[frame] = Place(hands[0].side, hands[0].centre_xyz_mm, hands[0].joints_xyz_mm.mean(0))
    if len(places) < FEWEST_FRAMES:
        raise InputError(
            f"A hand was found in {len(places)} of the {len(frames)} frames, and adapting needs at least "
            f"{FEWEST_FRAMES}. {problem or '`handlab predict` shows what it sees in them.'}"
        )
    return places


def _train(request: Request, minutes: float, folder: OutputFolder, places: dict[FrameFile, Place]) -> int:
    listed = {frame.name: [place.side, *place.middle_xyz_mm.tolist()] for frame, place in places.items()}
    training = folder.reserve(_TRAINING)
    with folder.writing() as scratch:
        write_record(scratch / _HANDS, {"hands": listed})
    device = usable_device(request.device)
    schedule = {"class_path": "handlab.training.callbacks.TimedSchedule", "init_args": {"minutes": minutes}}
    changes = {
        "model.weights": request.weights or PACKAGED,
        "data.depth_scale": request.depth_scale,
        "data.hands": str(folder.path / _HANDS),
        "trainer.max_steps": 10**9,
        "trainer.accelerator": device.type,
        "trainer.devices": 1 if device.index is None else [device.index],
        "compile": False,
        "trainer.callbacks": [schedule],
    }
    return finetune_on(request.input, str(request.camera), training, changes)


def _report(
    out: Path,
    request: Request,
    frames: Sequence[FrameFile],
    hands: dict[str, list[Hand]],
    comparison: Comparison,
    **counts: int,
) -> None:
    fits = {"before": comparison.before, "after": comparison.after}
    lines = [[when.title(), f"{fit.distance_mm:.2f}", f"{fit.overlap:.3f}"] for when, fit in fits.items()]
    curves = {when: (range(len(frames)), [hand.fit_mm for hand in answers]) for when, answers in hands.items()}
    order, pictures = np.argsort([hand.fit_mm for hand in hands["before"]]), []
    for row in dict.fromkeys(order[int(quantile * len(order))] for quantile in _PICTURE_QUANTILES):
        depth_mm = _read(request, frames[row])
        for when, answers in hands.items():
            hand, intrinsics = answers[row], request.depth_camera().intrinsics
            caption = f"{frames[row].name}, {when}: fit {hand.fit_mm:.1f} mm, overlap {hand.overlap:.2f}"
            pictures.append(
                (
                    caption,
                    picture_url(
                        draw_overlay(depth_mm, intrinsics, hand.joints_xyz_mm, mesh=(hand.vertices_xyz_mm, hand.faces))
                    ),
                )
            )
    chart = line_chart(curves, "held-out frame", "fit (mm)")
    page = render_page(
        "adapt.html", summary=comparison.summary(), lines=lines, chart=chart, pictures=pictures, **counts
    )
    write_text(out / "report.html", page)
    means = {when: {"fit_mm": float(fit.distance_mm), "overlap": float(fit.overlap)} for when, fit in fits.items()}
    kept = "adapted" if comparison.is_better else "starting"
    write_record(out / "adapt.json", {"kept": kept, "held_out_frames": comparison.frames, **counts, **means})


def finetune_on(recording: Path, camera: str, out: Path, changes: Settings) -> int:
    """On all its frames, with one device and no checkpoints. Returns how many steps were taken."""
    settings = {
        "data.root": str(recording),
        "data.camera": camera,
        "data.held_out": 0,
        "trainer.default_root_dir": str(out),
        "trainer.devices": 1,
        "trainer.enable_checkpointing": False,
    }
    config = f"--config={EXPERIMENTS / 'dsf' / 'own-frames.yaml'}"
    return run_trainer(["fit", config, *as_arguments(settings | changes)]).trainer.global_step
