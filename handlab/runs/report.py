"""Writes a recipe's results as one self-contained page, as Markdown and as JSON."""

import csv
from collections.abc import Sequence
from typing import Any

from natsort import natsorted

from handlab.files import write_text
from handlab.runs import tracking
from handlab.runs.pages import render_page
from handlab.runs.plans import PlannedRow, Request
from handlab.runs.records import write_record
from handlab.runs.results import as_markdown, collect_results, evaluation_of, grids
from handlab.runs.stages import Stage
from handlab.viz.plots import Curve, bar_chart, data_url, line_chart

_CURVE_POINTS = 300


def write_reports(request: Request, rows: Sequence[PlannedRow], with_wandb: bool) -> None:
    results = collect_results(request, rows)
    write_record(request.out / "results.json", results)
    write_text(request.out / "results.md", markdown := as_markdown(results))

    # Figures show each distinct row once, by its first finished run.
    shown: dict[str, Stage] = {}
    for row in rows:
        stage = next((stage for folds in row.runs for stage in folds if stage.is_finished), None)
        if stage and stage.folder not in {other.folder for other in shown.values()}:
            shown[f"{row.table.name}/{row.row.name}" if row.row.name in shown else row.row.name] = stage
    evaluations = {name: evaluation_of(stage) for name, stage in shown.items()}
    page = render_page(
        "report.html",
        results=results,
        grids=grids(results),
        charts=_score_charts(evaluations),
        training=_training_chart(shown),
        pictures={name: _pictures(shown[name], evaluation) for name, evaluation in evaluations.items()},
        protocols={f"{figure['table']}/{figure['row']}": figure["protocol"] for figure in results["rows"]},
    )
    write_text(request.out / "report.html", page)
    if with_wandb and (project := request.overrides.get("wandb")):
        tracking.log_grids(project, request.out, grids(results))
    print(f"\n{markdown}\nReport: {request.out / 'report.html'}")


def _score_charts(evaluations: dict[str, dict[str, Any]]) -> dict[str, str]:
    """One chart for each title that the evaluations use, with a line or a set of bars for each row."""
    by_title: dict[str, dict[str, dict[str, Any]]] = {}
    for name, evaluation in evaluations.items():
        for chart in evaluation.get("charts", []):
            by_title.setdefault(chart["title"], {})[name] = chart
    charts = {}
    for title, series in by_title.items():
        first = next(iter(series.values()))
        if first["kind"] == "bars":
            charts[title] = bar_chart(first["x"], {name: s["y"] for name, s in series.items()}, first["y_label"])
        else:
            curves = {name: (s["x"], s["y"]) for name, s in series.items()}
            charts[title] = line_chart(curves, first["x_label"], first["y_label"])
    return charts


def _training_chart(shown: dict[str, Stage]) -> str | None:
    curves: dict[Any, tuple[str, Curve]] = {}
    for name, final in shown.items():
        for stage in final.lineage:
            if stage.folder not in curves and (curve := _training_loss(stage))[0]:
                curves[stage.folder] = (f"{name}: {stage.name}", curve)
    return line_chart(dict(curves.values()), "step", "training loss", log_y=True) if curves else None


def _training_loss(stage: Stage) -> Curve:
    """Across every attempt. Where a resumed run repeated some steps, the later attempt counts."""
    losses: dict[int, float] = {}
    for path in natsorted(stage.folder.glob("version_*/metrics.csv")):
        whole_lines = path.read_text().split("\n")[:-1]  # a kill can cut the last line short
        losses |= {int(r["step"]): float(r["train/loss"]) for r in csv.DictReader(whole_lines) if r.get("train/loss")}
    steps = sorted(losses)[:: len(losses) // _CURVE_POINTS + 1]
    return steps, [losses[step] for step in steps]


def _pictures(stage: Stage, evaluation: dict[str, Any]) -> list[tuple[str, str]]:
    folder = stage.folder / stage.record()["attempt"]
    pictures = evaluation.get("pictures", [])
    return [(p["caption"], data_url("image/jpeg", (folder / p["file"]).read_bytes())) for p in pictures]
