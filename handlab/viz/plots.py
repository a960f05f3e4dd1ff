"""Charts and pictures as data URLs, for pages that are one self-contained file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from PIL import Image

Curve = tuple[Sequence[float], Sequence[float]]


def line_chart(curves: Mapping[str, Curve], x_label: str, y_label: str, log_y: bool = False) -> str:
    axes = _axes(x_label, y_label)
    for index, (label, (x, y)) in enumerate(curves.items()):
        axes.plot(x, y, "-" if index < 10 else "--", marker="." if len(x) < 3 else None, label=_plain(label))
    if all(isinstance(place, int) for x, _ in curves.values() for place in x):
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    if log_y:
        axes.set_yscale("log", nonpositive="mask")
    return _finish(axes)


def bar_chart(groups: Sequence[str], series: Mapping[str, Sequence[float]], y_label: str) -> str:
    axes, width = _axes("", y_label), 0.8 / len(series)
    for index, (label, heights) in enumerate(series.items()):
        axes.bar(np.arange(len(groups)) - 0.4 + (index + 0.5) * width, heights, width, label=_plain(label))
    axes.set_xticks(
        range(len(groups)), map(_plain, groups), rotation=60, ha="right", rotation_mode="anchor", size="small"
    )
    axes.grid(False, axis="x")
    return _finish(axes)


def confusion_picture(counts: NDArray[np.int64], names: Sequence[str]) -> NDArray[np.uint8]:
    """Rows are the true classes. A cell's shade is its share of its row."""
    side = 3.5 + 0.22 * len(names)
    canvas = FigureCanvasAgg(figure := Figure(figsize=(side, side), layout="constrained"))
    axes, shares = figure.subplots(), counts / counts.sum(1, keepdims=True).clip(1)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.4 else "black"
        axes.text(column, row, str(counts[row, column]), color=colour, ha="center", va="center", size=8)
    axes.set_xticks(range(len(names)), names, rotation=90, size=8)
    axes.set_yticks(range(len(names)), names, size=8)
    axes.set(xlabel="predicted", ylabel="true")
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def picture_url(picture: NDArray[np.uint8]) -> str:
    buffer = BytesIO()
    Image.fromarray(picture).save(buffer, "jpeg", quality=88)
    return data_url("image/jpeg", buffer.getvalue())


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _plain(text: str) -> str:
    """Matplotlib would typeset text between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(5.4, 3.2)).subplots()
    axes.set(xlabel=_plain(x_label), ylabel=_plain(y_label), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    return axes


def _finish(axes: Axes) -> str:
    axes.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    buffer = BytesIO()
    axes.figure.figure.savefig(buffer, format="svg", bbox_inches="tight", metadata={"Date": None})
    return data_url("image/svg+xml", buffer.getvalue())
