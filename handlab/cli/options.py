"""Options that several verbs share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from handlab.sensing.cameras import PRESETS

_CAMERAS = f"fx,fy,cx,cy, a calibration file, or one of {', '.join(PRESETS)}"


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def count_or_all(text: str) -> int | str:
    return "all" if text.lower() == "all" else count(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def box(text: str) -> tuple[float, ...]:
    numbers = tuple(map(float, text.replace(",", " ").split()))
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)) or min(numbers[2:]) <= 0:
        raise ArgumentTypeError(f"{text!r} is not X,Y,W,H in pixels, with W and H above 0")
    return numbers


def add_recording_options(parser: ArgumentParser) -> None:
    """How to read a user's depth frames, and which hand in them is meant."""
    parser.add_argument("--camera", metavar="CAM", help=_CAMERAS)
    parser.add_argument("--weights", metavar="W", help="a weights file, checkpoint or run folder (default: packaged)")
    parser.add_argument("--hand", choices=("auto", "left", "right"), default="auto", help="as it looks in the image")
    parser.add_argument("--depth-scale", type=positive, metavar="MM", help="millimetres in one stored unit")
    parser.add_argument("--device", default="cpu", metavar="D", help="cpu (the default), cuda or cuda:N")
    parser.add_argument("--box", type=box, metavar="X,Y,W,H", help="the pixels where the hand is, in the first frame")


def request_in(options: Namespace) -> Any:
    from handlab.workflows.predict import Request

    return Request(**{field.name: getattr(options, field.name) for field in fields(Request) if field.name in options})


def add_overrides(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument(
        "--set", type=assignment, nargs="+", action="extend", default=[], metavar="KEY=VALUE", help=summary
    )
    parser.add_argument("--wandb", metavar="PROJECT", help="also log to this Weights & Biases project")


def add_code_choice(parser: ArgumentParser) -> None:
    """What to do with stages whose code has changed since they ran. With neither, the command stops and asks."""
    choice = parser.add_mutually_exclusive_group()
    summaries = {"reuse": "keep stages whose code has changed since they ran", "redo": "run them again, in new folders"}
    for name, summary in summaries.items():
        choice.add_argument(f"--{name}", dest="on_change", action="store_const", const=name, help=summary)
    parser.set_defaults(on_change="stop")


def overrides_in(options: Namespace) -> dict[str, Any]:
    from handlab.training.configs import parse_value

    overrides = {name: parse_value(value) for name, value in options.set}
    return overrides | ({"wandb": options.wandb} if options.wandb else {})


def add_placement(parser: ArgumentParser) -> None:
    """Where stages run, and where finished ones may come from."""
    parser.add_argument("--jobs", type=count, metavar="N", help="stages to run at once (default: one for each GPU)")
    parser.add_argument(
        "--slurm", type=assignment, nargs="*", metavar="KEY=VALUE", help="run them on SLURM, with these parameters"
    )
    parser.add_argument(
        "--share", type=Path, nargs="+", default=[], metavar="DIR", help="copy finished stages from these folders"
    )


def placement_in(options: Namespace) -> Any:
    from handlab.recipes.scheduling import Placement
    from handlab.training.configs import parse_value

    slurm = (
        None if options.slurm is None else {name.replace("-", "_"): parse_value(value) for name, value in options.slurm}
    )
    return Placement(options.jobs, slurm)
