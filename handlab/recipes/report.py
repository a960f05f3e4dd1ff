"""Writes a recipe's results as one self-contained page, and as Markdown, LaTeX and JSON."""

import csv
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from natsort import natsorted

from handlab.methods.weight_files import weights_in
from handlab.outputs.atomic import write_text
from handlab.outputs.ownership import OutputFolder, has_text
from handlab.outputs.pages import render_page
from handlab.outputs.records import write_record
from handlab.recipes.latex import as_latex
from handlab.recipes.plan import PlannedRow, Request
from handlab.recipes.results import (
    Results,
    as_markdown,
    claims_grid,
    collect_results,
    differences_grid,
    evaluation_of,
    grids,
    shown_interval,
)
from handlab.recipes.stages import Stage
from handlab.recipes.statistics import METHOD
from handlab.recipes.store import unlisted_stages
from handlab.sequences import subsampled
from handlab.training import wandb_logging
from handlab.viz.plots import Curve, bar_chart, data_url, line_chart

REPORT_NAMES = ("results.json", "results.md", "report.html", "results.tex")
_CURVE_POINTS = 300


def write_reports(request: Request, rows: Sequence[PlannedRow], folder: OutputFolder, with_wandb: bool) -> str:
    """Returns the Markdown."""
    results = collect_results(request, rows)

    sections = []
    for table, grid in zip(request.recipe.tables, grids(results), strict=True):
        # Each row is shown by the finished folds of its first seed that has any.
        runs = {row.row.name: _first_finished(row) for row in rows if row.table is table}
        runs = {name: folds for name, folds in runs.items() if folds}
        firsts = {name: folds[0] for name, folds in runs.items()}
        sections.append(
            {
                "grid": grid,
                "runs": {row.row.name: _links(row, request.out) for row in rows if row.table is table},
                "spreads": _spreads(results, table.name),
                "differences": differences_grid(results, table.name),
                "charts": _score_charts(runs, {row.name: (table.columns | row.scores).values() for row in table.rows}),
                "training": _training_chart(firsts),
                "figures": {name: _pictures(stage, "figures") for name, stage in firsts.items()},
                "pictures": {name: _pictures(stage, "pictures") for name, stage in firsts.items()},
                "protocols": {
                    f["row"]: f["protocol"] for f in results["rows"] if f["table"] == table.name and f["row"] in runs
                },
            }
        )
    page = render_page("report.html", results=results, sections=sections, claims=claims_grid(results), method=METHOD)
    with folder.writing() as scratch:
        write_record(scratch / "results.json", results)
        write_text(scratch / "results.md", markdown := as_markdown(results))
        write_text(scratch / "report.html", page)
        write_text(scratch / "results.tex", as_latex(grids(results)))
    if with_wandb and (project := request.overrides.get("wandb")):
        if not (request.out / "wandb").exists():
            folder.reserve("wandb")
        wandb_logging.log_grids(project, request.out, grids(results))
    return markdown


def _links(row: PlannedRow, out: Path) -> list[dict[str, Any]]:
    """To each finished run's last stage, and to the weights that it scored."""
    links = []
    for stage in (stage for folds in row.runs for stage in folds if stage.is_finished):
        weights = stage.trained_by and weights_in(stage.trained_by.folder)
        folder, weights_url = (path and quote(path.relative_to(out).as_posix()) for path in (stage.folder, weights))
        links.append({"name": stage.folder.name, "folder": f"{folder}/", "weights": weights_url})
    return links


def _spreads(results: Results, table: str) -> list[list[str]]:
    figures = (figure for figure in results["rows"] if figure["table"] == table and figure["values"])
    return [
        [
            f["row"],
            f["metric"],
            f"{f['value']:.2f}",
            shown_interval(f["interval"]),
            ", ".join(map("{:.2f}".format, f["values"])),
        ]
        for f in figures
    ]


def unlisted_reports(recipe: str, out: Path) -> Iterator[str]:
    """A folder of format 1 has no ledger, but its reports name their recipe."""
    yield from unlisted_stages(out)
    marks = (f'"recipe": {json.dumps(recipe)},\n "scale"', "| Runs |\n| --- |", f"Recipe {escape(recipe)}, ")
    ours = [name for name, mark in zip(REPORT_NAMES, marks, strict=False) if has_text(out / name, mark)]
    yield from ours if "results.json" in ours else ()


def _first_finished(row: PlannedRow) -> list[Stage]:
    return next((done for folds in row.runs if (done := [stage for stage in folds if stage.is_finished])), [])


def _score_charts(runs: dict[str, list[Stage]], scores: Mapping[str, Collection[str | None]]) -> dict[str, str]:
    """One chart for each title and dataset, with a line or a set of bars for each row, over all its folds."""
    by_title: dict[str, dict[str, list[dict[str, Any]]]] = {}
    for name, folds in runs.items():
        for evaluation in map(evaluation_of, folds):
            for chart in evaluation.get("charts", []):
                if "scores" in chart and set(chart["scores"]).isdisjoint(scores[name]):
                    continue
                title = f"{chart['title']} ({evaluation['protocol']['joints']})"
                by_title.setdefault(title, {}).setdefault(name, []).append(chart)
    charts = {}
    for title, series in by_title.items():
        first, heights = next(iter(series.values()))[0], {name: _pooled(folds) for name, folds in series.items()}
        if first["kind"] == "bars":
            charts[title] = bar_chart(first["x"], heights, first["y_label"])
        else:
            curves = {name: (first["x"], y) for name, y in heights.items()}
            charts[title] = line_chart(curves, first["x_label"], first["y_label"])
    return charts


def _pooled(folds: Sequence[dict[str, Any]]) -> list[float]:
    """A value with no frame behind it is NaN, which leaves a gap."""
    values = np.array([chart["y"] for chart in folds])
    frames = np.array([np.broadcast_to(chart.get("frames", 1), values.shape[1]) for chart in folds])
    return ((values * frames).sum(0) / np.where(frames.any(0), frames.sum(0), np.nan)).tolist()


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
    steps = subsampled(sorted(losses), _CURVE_POINTS)
    return steps, [losses[step] for step in steps]


def _pictures(stage: Stage, kind: str) -> list[tuple[str, str]]:
    folder, pictures = stage.folder / stage.record()["attempt"], evaluation_of(stage).get(kind, [])
    return [(p["caption"], data_url("image/jpeg", (folder / p["file"]).read_bytes())) for p in pictures]
