"""`handlab predict`: a source's frames go through a tracker to a writer, for depth, photos and gestures alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datamodules.gestures.files import SkeletonFiles
from handlab.errors import InputError
from handlab.inference.estimator import GestureEstimator, HandEstimator, PhotoEstimator
from handlab.inference.networks import load_network
from handlab.methods.depth_network import DepthNetwork
from handlab.methods.heatmaps.colour_network import ColourNetwork
from handlab.outputs.predictions import GestureWriter, JointWriter, Writer
from handlab.sensing.cameras import Camera, as_camera
from handlab.sensing.photos import PhotoFiles
from handlab.sensing.recordings import DepthFiles, list_frames
from handlab.sensing.sources import Frame, Source, Unreadable
from handlab.skeletons import BENCHMARK_SKELETONS
from handlab.tracking.results import Hand, HandCount, SideChoice, Tracker
from handlab.tracking.units import UnitError
from handlab.training.hardware import reuse_freed_memory
from handlab.viz.overlays import draw_hand, draw_photo, draw_scene

Tracked = Iterator[tuple[Frame, list[Any]] | Unreadable]
_FOR_DEPTH = ("camera", "hand", "hands", "depth_scale", "fast", "smooth", "mesh", "uvd")


@dataclass(frozen=True)
class Request:
    """The options of `handlab predict`, by their names there."""

    input: Path
    out: Path
    weights: str | None = None
    camera: str | None = None
    hand: SideChoice = "auto"
    hands: HandCount = 1
    depth_scale: float | None = None
    box: Sequence[float] | None = None
    fast: bool = False
    smooth: bool = False
    mesh: bool = False
    uvd: str | None = None
    no_overlay: bool = False
    overwrite: bool = False
    device: str = "cpu"

    def depth_camera(self) -> Camera:
        if self.camera is None:
            raise InputError("Depth frames need --camera: fx,fy,cx,cy, a calibration file, or a preset's name.")
        return as_camera(self.camera)

    def refuse(self, options: Sequence[str], kind: str) -> None:
        if given := [name for name in options if getattr(self, name) != getattr(Request, name)]:
            raise InputError(f"These weights read {kind}, not depth. Leave --{given[0].replace('_', '-')} out.")


def predict(request: Request) -> Writer:
    """Returns the writer, which has counted the frames. Earlier results are replaced only once every frame is done."""
    network = load_network(request.weights)
    prepare = (
        _depth if isinstance(network, DepthNetwork) else _photos if isinstance(network, ColourNetwork) else _gestures
    )
    tracked, writer = prepare(request, network)
    with writer.writing(request.out, request.overwrite):
        for item in tracked:
            writer.add(item)
    return writer


def track(
    source: Source, new_tracker: Callable[[Frame], Tracker], on_frame: Callable[..., None] | None = None
) -> Tracked:
    """Each frame with what is in it. Each sequence gets a tracker of its own.

    Args:
        on_frame: Is shown the pixels and the results of every frame, even one that the tracker refuses.
    """
    sequence = None
    for frame in source:
        if isinstance(frame, Unreadable):
            yield frame
            continue
        if frame.sequence != sequence:
            sequence, tracker = frame.sequence, new_tracker(frame)
        try:
            results = tracker.update(frame.pixels, frame.time_s)
        except UnitError:
            raise
        except InputError as error:
            results = []
            yield Unreadable(frame.name, InputError(f"{frame.name}: {error}"))
        else:
            yield frame, results
        if on_frame:
            on_frame(frame.pixels, results)


def track_hands(estimator: HandEstimator, source: Source, request: Request) -> Tracked:
    """A recording that shows no hand, only because its unit is wrong, raises."""
    camera, scale = request.depth_camera(), request.depth_scale
    units = estimator.unit_check(camera, scale)
    options = request.hand, scale, request.box, request.smooth, True, request.hands
    yield from track(source, lambda frame: estimator.tracker(frame.camera or camera, *options), units.watch)
    units.finish()


def _depth(request: Request, network: Any) -> tuple[Tracked, Writer]:
    camera = request.depth_camera()
    source = DepthFiles(list_frames(request.input, report=True), camera)
    estimator = HandEstimator(network, request.device, request.fast)
    if request.mesh and not estimator.has_mesh:
        raise InputError("These weights have no hand model, so leave --mesh out.")

    if request.uvd and request.hands != 1:
        raise InputError("The format of --uvd has one hand a frame, so leave it or --hands out.")

    def draw(frame: Frame, hands: list[Hand]) -> Any:
        drawing = draw_hand if request.hands == 1 else draw_scene
        return drawing(frame, request.depth_scale, hands, estimator.skeleton, estimator.has_mesh)

    uvd = None if request.uvd is None else BENCHMARK_SKELETONS.get(request.uvd, estimator.skeleton)
    writer = JointWriter(source.names, estimator.skeleton, None if request.no_overlay else draw, request.mesh, uvd)
    writer.advice = "A hand must be 0.15 to 2 m away. Check --camera and --hand, or say where it is with --box."
    return track_hands(estimator, source, request), writer


def _photos(request: Request, network: Any) -> tuple[Tracked, Writer]:
    request.refuse(_FOR_DEPTH, "colour photos")
    source, estimator = PhotoFiles(request.input), PhotoEstimator(network, request.device)
    reuse_freed_memory()

    def draw(frame: Frame, found: Any) -> Any:
        return draw_photo(frame.pixels, found[0], estimator.skeleton)

    writer = JointWriter(source.names, estimator.skeleton, None if request.no_overlay else draw)
    writer.advice = "The network is sure of nothing there. If the subject is small, give --box."
    return track(source, lambda _: estimator.tracker(request.box)), writer


def _gestures(request: Request, network: Any) -> tuple[Tracked, Writer]:
    request.refuse((*_FOR_DEPTH, "box", "device"), "skeleton files")
    source = SkeletonFiles(request.input, network.is_sheared)
    return track(source, lambda _: GestureEstimator(network)), GestureWriter()
