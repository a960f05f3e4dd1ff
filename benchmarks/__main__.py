"""Runs every benchmark, or those that are named: python -m benchmarks loading estimator"""

import json
import sys
from importlib import import_module
from pathlib import Path

NAMES = (
    "geometry",
    "loading",
    "gestures",
    "deformable",
    "triangulation",
    "training",
    "finetuning",
    "estimator",
    "inference",
    "photos",
)

ratios = [ratio for name in sys.argv[1:] or NAMES for ratio in import_module(f"benchmarks.{name}").measure()]
Path(__file__).with_name("results.json").write_text(json.dumps([ratio._asdict() for ratio in ratios], indent=1))
print("\n| Work | Ratio | Target | Against |\n| --- | ---: | --- | --- |")
for name, ratio, target, baseline in ratios:
    shown = "not measured" if ratio is None else f"{ratio:.0f}" if ratio >= 100 else f"{ratio:.2f}"
    print(f"| {name} | {shown} | {target} | {baseline} |")
