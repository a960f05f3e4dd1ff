"""Runs every benchmark, or those that are named: python -m benchmarks loading estimator"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.timing import ratios_of

NAMES = (
    "geometry",
    "loading",
    "gestures",
    "deformable",
    "triangulation",
    "training",
    "finetuning",
    "estimator",
    "detection",
    "inference",
    "photos",
    "jobs",
)

ratios = []
try:
    for name in sys.argv[1:] or NAMES:
        # A process for each, or the allocator that training sets would speed up Python's inference too.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            ratios += process.submit(ratios_of, name).result()
        Path(__file__).with_name("results.json").write_text(json.dumps([r._asdict() for r in ratios], indent=1))
finally:  # a failure or an interruption keeps what was measured before it
    print("\n| Work | Ratio | Target | Against |\n| --- | ---: | --- | --- |")
    for work, value, target, baseline in ratios:
        shown = "not measured" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.2f}"
        print(f"| {work} | {shown} | {target} | {baseline} |")
