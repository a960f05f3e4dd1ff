"""`handlab adapt`: DSF's fine-tuning on a user's recording, kept only if held-out frames fit better."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handlab.atomic import write_text
from handlab.errors import InputError
from handlab.inference.comparison import Comparison, Place, mean_fit, own_answer
from handlab.inference.estimator import BoxLike, HandEstimator
from handlab.inference.hands import Hand, SideChoice
from handlab.inference.predictions import Prediction
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.stored import read_stored
from handlab.methods.weight_files import PACKAGED, WEIGHTS_NAME
from handlab.ownership import OutputFolder, claimed
from handlab.runs.own_frames import finetune_on
from handlab.runs.pages import render_page
from handlab.runs.records import write_record
from handlab.sensing.cameras import as_camera
from handlab.sensing.frames import Depth
from handlab.sensing.lenses import undistorted
from handlab.sensing.recordings import Frame
from handlab.sequences import thinned
from handlab.viz.plots import line_chart, picture_url

FEWEST_FRAMES, MOST_FRAMES = 10, 3000
_HELD_OUT_SHARE, _MOST_COMPARED = 0.2, 200
_PICTURE_QUANTILES = (0.1, 0.5, 0.75, 0.97)
_TRAINING, _HANDS = "training", "training/hands.json"
_RESULTS = (WEIGHTS_NAME, "report.html", "adapt.json")


class AdaptRequest(NamedTuple):
    """`camera` is as the user wrote it."""

    source: Path
    camera: str
    out: Path
    weights: str | None = None
    hand: SideChoice = "auto"
    depth_scale: float | None = None
    box: BoxLike = None
    minutes: float = 5.0


def adapt(request: AdaptRequest, frames: Sequence[Frame]) -> Comparison:
    """Write the chosen weights, a report and adapt.json into `request.out`. An interrupted run can be repeated."""
    with claimed(request.out, "adapt", _unlisted_results) as folder:
        folder.require_unfinished(_RESULTS)
        return _adapt(request, frames, folder)


def _unlisted_results(out: Path) -> list[str]:
    return [_TRAINING, _HANDS] if (out / _HANDS).is_file() else []


def _adapt(request: AdaptRequest, frames: Sequence[Frame], folder: OutputFolder) -> Comparison:
    start = read_stored(request.weights or PACKAGED)
    before = HandEstimator(DSFNetwork.from_stored(start), fast=True)
    job = Prediction(before, as_camera(request.camera), request.hand, request.depth_scale, request.box)
    places = _find_hands(job, thinned(frames, MOST_FRAMES))
    # Neighbours look alike, so frames from the end are a fairer test than frames from here and there.
    found, cut = list(places), int(len(places) * (1 - _HELD_OUT_SHARE))
    steps = _train(request, folder, {frame: places[frame] for frame in found[:cut]})

    after, held_out = HandEstimator.load(request.out / _TRAINING, fast=True), thinned(found[cut:], _MOST_COMPARED)
    hands: dict[str, list[Hand]] = {"before": [], "after": []}
    for frame in held_out:
        depth_mm = _read(job, frame)
        for estimator, answers in zip((before, after), hands.values(), strict=True):
            answers.append(own_answer(estimator.poser, depth_mm, job.camera, places[frame]))
    comparison = Comparison(len(held_out), *map(mean_fit, hands.values()))
    with folder.writing() as scratch:
        _report(scratch, job, held_out, hands, comparison, trained_frames=cut, steps=steps)
        (read_stored(request.out / _TRAINING) if comparison.is_better else start).write(scratch / WEIGHTS_NAME)
    return comparison


def _read(job: Prediction, frame: Frame) -> Depth:
    return undistorted(frame.read(job.depth_scale, job.camera), job.camera)


def _find_hands(job: Prediction, frames: Sequence[Frame]) -> dict[Frame, Place]:
    places, problem = {}, None
    for frame, depth_mm, hand in job.hands(frames):
        if hand:
            places[frame] = Place(hand.side, hand.centre_xyz_mm, hand.joints_xyz_mm.mean(0))
        elif isinstance(depth_mm, InputError):
            problem = problem or depth_mm
    if len(places) < FEWEST_FRAMES:
        raise InputError(
            f"A hand was found in {len(places)} of the {len(frames)} frames, and adapting needs at least "
            f"{FEWEST_FRAMES}. {problem or '`handlab predict` shows what it sees in them.'}"
        )
    return places


def _train(request: AdaptRequest, folder: OutputFolder, places: dict[Frame, Place]) -> int:
    listed = {frame.name: [place.side, *place.middle_xyz_mm.tolist()] for frame, place in places.items()}
    training = folder.reserve(_TRAINING)
    with folder.writing() as scratch:
        write_record(scratch / _HANDS, {"hands": listed})
    schedule = {"class_path": "handlab.runs.timed.TimedSchedule", "init_args": {"minutes": request.minutes}}
    changes = {
        "model.weights": request.weights or PACKAGED,
        "data.depth_scale": request.depth_scale,
        "data.hands": str(folder.path / _HANDS),
        "trainer.max_steps": 10**9,
        "trainer.callbacks": [schedule],
    }
    return finetune_on(request.source, request.camera, training, changes)


def _report(
    out: Path,
    job: Prediction,
    frames: Sequence[Frame],
    hands: dict[str, list[Hand]],
    comparison: Comparison,
    **counts: int,
) -> None:
    fits = {"before": comparison.before, "after": comparison.after}
    lines = [[when.title(), f"{fit.distance_mm:.2f}", f"{fit.overlap:.3f}"] for when, fit in fits.items()]
    curves = {when: (range(len(frames)), [hand.fit_mm for hand in answers]) for when, answers in hands.items()}
    order, pictures = np.argsort([hand.fit_mm for hand in hands["before"]]), []
    for row in dict.fromkeys(order[int(quantile * len(order))] for quantile in _PICTURE_QUANTILES):
        depth_mm = _read(job, frames[row])
        for when, answers in hands.items():
            caption = (
                f"{frames[row].name}, {when}: fit {answers[row].fit_mm:.1f} mm, overlap {answers[row].overlap:.2f}"
            )
            pictures.append((caption, picture_url(job.picture(depth_mm, answers[row]))))
    chart = line_chart(curves, "held-out frame", "fit (mm)")
    page = render_page(
        "adapt.html", summary=comparison.summary(), lines=lines, chart=chart, pictures=pictures, **counts
    )
    write_text(out / "report.html", page)
    means = {when: {"fit_mm": float(fit.distance_mm), "overlap": float(fit.overlap)} for when, fit in fits.items()}
    kept = "adapted" if comparison.is_better else "starting"
    write_record(out / "adapt.json", {"kept": kept, "held_out_frames": comparison.frames, **counts, **means})
