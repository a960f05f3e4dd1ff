"""Simulate a recording from a new depth camera, and predict on it with the packaged network.

Then fine-tune on it without labels, and write a page that compares the two on held-out frames.
"""

from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path

EXAMPLE = "handlab demo --out my-demo"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder (default: the next runs/demo-N)")


def run(options: Namespace) -> None:
    out = options.out or next(path for n in count(1) if not (path := Path(f"runs/demo-{n}")).exists())

    from handlab.workflows.demo import run_demo

    aje_mm = run_demo(out)
    print(
        f"\nJoint error on held-out simulated frames: {aje_mm['before']:.1f} mm before, {aje_mm['after']:.1f} mm after."
    )
    print(f"Report: {out / 'report.html'}")
