"""Options that several verbs share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a number above 0")
    return float(text)


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def add_overrides(parser: ArgumentParser, summary: str) -> None:
    parser.add_argument(
        "--set", type=assignment, nargs="+", action="extend", default=[], metavar="KEY=VALUE", help=summary
    )
    parser.add_argument("--wandb", metavar="PROJECT", help="also log to this Weights & Biases project")


def overrides_in(options: Namespace) -> dict[str, Any]:
    from handlab.runs.configs import parse_value

    overrides = {name: parse_value(value) for name, value in options.set}
    return overrides | ({"wandb": options.wandb} if options.wandb else {})
