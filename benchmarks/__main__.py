import json
from pathlib import Path

from benchmarks import finetuning, geometry

ratios = [*geometry.measure(), *finetuning.measure()]
Path(__file__).with_name("results.json").write_text(json.dumps([ratio._asdict() for ratio in ratios], indent=1))
print("\n| Work | Ratio | Target | Against |\n| --- | ---: | --- | --- |")
for name, ratio, target, baseline in ratios:
    shown = "not measured" if ratio is None else f"{ratio:.0f}" if ratio >= 100 else f"{ratio:.2f}"
    print(f"| {name} | {shown} | {target} | {baseline} |")
