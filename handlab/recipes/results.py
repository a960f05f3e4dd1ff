"""A recipe's finished stages as figures beside the published ones, in JSON and Markdown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations
from statistics import fmean, stdev
from typing import Any, NamedTuple

from handlab.outputs.records import EVALUATION_NAME, read_record
from handlab.recipes.plan import PlannedRow, Request
from handlab.recipes.schema import Claim
from handlab.recipes.stages import Stage, is_incidental
from handlab.recipes.statistics import METHOD, Runs, by_seed, interval, paired_difference, replicates, verdict

Results = dict[str, Any]
_SCALE_NOTES = {
    "smoke": "Smoke scale: a few steps that check the code. The figures mean nothing.",
    "laptop": "Laptop scale: smaller networks or shorter schedules than the paper's.",
}
_PER_RUN_COUNTS = ("frames", "frames_left_out", "sequences", "sequences_left_out")
_OF_EVERY_RUN = ("weights", "weights_sha256", "devices", "batch_size", "precision")


class Grid(NamedTuple):
    """One table, ready to print. Its notes say what keeps it from being compared with the paper."""

    title: str
    notes: list[str]
    header: list[str]
    lines: list[list[str]]
    footnote: str = ""


def evaluation_of(stage: Stage) -> dict[str, Any]:
    """The protocol, curves and pictures that a test stage left, or nothing."""
    path = stage.folder / stage.record()["attempt"] / EVALUATION_NAME
    return read_record(path) if path.is_file() else {}


def collect_results(request: Request, rows: Sequence[PlannedRow]) -> Results:
    recipe = request.recipe
    runs = {(row.table.name, column, row.row.name): scores for row in rows for column, scores in _scores(row).items()}
    return {
        "recipe": recipe.name,
        "scale": request.scale,
        "title": recipe.title,
        "citation": recipe.citation,
        "overrides": {
            name: value for name, value in request.overrides.items() if not is_incidental(name.rpartition(":")[2])
        },
        "paper": recipe.paper,
        "captions": {table.name: table.caption for table in recipe.tables},
        "quoted": {table.name: table.quoted for table in recipe.tables if table.quoted},
        "rows": [figure for row in rows for figure in _figures(request, row, runs)],
        "differences": [
            {"table": table.name, "metric": column, "row": later.name, "against": earlier.name} | difference
            for table in recipe.tables
            for column in table.columns
            for earlier, later in combinations(table.rows, 2)
            if (difference := paired_difference(*(runs[table.name, column, r.name] for r in (later, earlier))))["pairs"]
        ],
        "claims": [_judged(claim, runs) for claim in recipe.claims],
    }


def _scores(planned: PlannedRow) -> dict[str, Runs]:
    """By column."""
    finished = {
        (seed, fold): s for seed, folds in enumerate(planned.runs) for fold, s in enumerate(folds) if s.is_finished
    }
    columns = planned.table.columns | planned.row.scores
    return {
        heading: {run: stage.score(score) for run, stage in finished.items() if score}
        for heading, score in columns.items()
    }


def _judged(claim: Claim, runs: dict[tuple[str, str, str], Runs]) -> dict[str, Any]:
    difference = paired_difference(*(runs[claim.table, claim.column, row] for row in (claim.lower, claim.higher)))
    return asdict(claim) | difference | {"verdict": verdict(difference["interval"])}


def _figures(request: Request, planned: PlannedRow, runs: dict[tuple[str, str, str], Runs]) -> list[dict[str, Any]]:
    finished = [done for folds in planned.runs if (done := [stage for stage in folds if stage.is_finished])]
    protocol = _protocol(request, planned, finished)
    figures = []
    for heading in planned.table.columns:
        values = replicates(scores := runs[planned.table.name, heading, planned.row.name])
        figures.append(
            {
                "table": planned.table.name,
                "row": planned.row.name,
                "metric": heading,
                "value": fmean(values) if values else None,
                "std": stdev(values) if len(values) > 1 else None,
                "values": by_seed(scores),
                "interval": interval(values),
                "published": planned.row.published.get(heading),
                "simulated": protocol.get("simulated", False),
                "protocol": protocol,
            }
        )
    return figures


def _protocol(request: Request, planned: PlannedRow, finished: list[list[Stage]]) -> dict[str, Any]:
    if not finished:
        return {"not_run": f"needs {', '.join(planned.missing)}" if planned.missing else "no finished run"}
    finals = [stage for folds in finished for stage in folds]
    protocols = [evaluation_of(stage).get("protocol", {}) for stage in finished[0]]
    counts = {name: sum(p[name] for p in protocols) for name in _PER_RUN_COUNTS if all(name in p for p in protocols)}
    stages = [earlier for stage in finals for earlier in stage.lineage]
    records = [stage.record() for stage in stages]
    runs_wanted = len(planned.runs[0]) * max(request.recipe.scales[request.scale].seeds, len(finished))
    return (
        {
            name: value
            for record in records
            for name, value in record.get("method", {}).items()
            if name in request.recipe.paper
        }
        | protocols[0]
        | counts
        | _of_every_run(finals)
        | {
            "simulated": any(stage.is_simulated for stage in finals),
            "trained_on_test_frames": any(s.settings.get("data.train_on", "train") != "train" for s in stages),
            "checkpoint": protocols[0].get("checkpoint", "last"),
            "seeds": [folds[0].record()["seed"] for folds in finished],
            "folds": request.folds(planned.row),
            "runs": len(finals),
            "runs_wanted": runs_wanted,
            "partial": len(finals) < runs_wanted,
            "earlier_code": any(stage.changed_code for stage in stages),
            "commits": sorted({record["commit"] for record in records if record["commit"]}),
        }
    )


def _of_every_run(finals: Sequence[Stage]) -> dict[str, Any]:
    """Which weights were scored, and how they were trained. What differs between the runs is a list."""
    runs = [
        evaluation_of(stage).get("protocol", {}) | (stage.trained_by.record() if stage.trained_by else {})
        for stage in finals
    ]
    values = {name: list(dict.fromkeys(run.get(name) for run in runs)) for name in _OF_EVERY_RUN}
    return {name: distinct[0] if len(distinct) == 1 else distinct for name, distinct in values.items()}


def grids(results: Results) -> list[Grid]:
    return [_grid(results, name, caption) for name, caption in results["captions"].items()]


def claims_grid(results: Results) -> Grid:
    lines = [
        [
            claim["says"],
            claim["verdict"] + " by this run" * (claim["verdict"] == "not shown"),
            f"{claim['lower']} less {claim['higher']}, {claim['column']} in {claim['table']}",
            *_difference_cells(claim),
        ]
        for claim in results["claims"]
    ]
    notes = [_SCALE_NOTES[results["scale"]]] if results["scale"] in _SCALE_NOTES else []
    notes += ["Measured on simulated data."] * any(figure["simulated"] for figure in results["rows"])
    header = ["Claim", "Verdict", "Comparison", "Difference", "Interval", "Pairs"]
    return Grid("Claims. One holds if its whole interval is below zero", notes, header, lines)


def differences_grid(results: Results, table: str) -> Grid:
    found = (difference for difference in results["differences"] if difference["table"] == table)
    lines = [[f"{each['row']} less {each['against']}", each["metric"], *_difference_cells(each)] for each in found]
    return Grid("Paired differences between rows", [], ["Rows", "Column", "Difference", "Interval", "Pairs"], lines)


def _difference_cells(compared: dict[str, Any]) -> list[str]:
    difference = "not run" if compared["difference"] is None else f"{compared['difference']:+.2f}"
    return [difference, shown_interval(compared["interval"]), str(compared["pairs"])]


def shown_interval(bounds: Sequence[float] | None) -> str:
    return "needs two runs" if bounds is None else f"{bounds[0]:.2f} to {bounds[1]:.2f}"


def _grid(results: Results, table: str, caption: str) -> Grid:
    figures = [figure for figure in results["rows"] if figure["table"] == table]
    compared = {figure["metric"] for figure in figures if figure["published"] is not None}
    header, lines = ["Row"], {figure["row"]: [figure["row"]] for figure in figures}
    for heading in dict.fromkeys(figure["metric"] for figure in figures):
        header += [f"{heading}, measured", f"{heading}, published"] if heading in compared else [heading]
    for figure in figures:
        published = "none" if figure["published"] is None else f"{figure['published']:.2f}"
        lines[figure["row"]] += [_measured(figure), published] if figure["metric"] in compared else [_measured(figure)]
    for row, protocol in {figure["row"]: figure["protocol"] for figure in figures}.items():
        lines[row].append(_runs(protocol))

    notes = [_SCALE_NOTES[results["scale"]]] if results["scale"] in _SCALE_NOTES else []
    if any(figure["simulated"] for figure in figures):
        notes.insert(0, "Measured on simulated data" + (", published on real data." if compared else "."))
    notes += _caveats(figures, results.get("paper", {}))
    if results["overrides"]:
        notes.append(f"Changed from the recipe: {', '.join(f'{k}={v}' for k, v in results['overrides'].items())}.")
    quoted = ", ".join(f"{name} {value:g}" for name, value in results.get("quoted", {}).get(table, {}).items())
    footnote = quoted and f"Other methods, as the paper quotes them: {quoted}."
    title = f"{table if table.startswith('Figure') else f'Table {table}'}. {caption}"
    return Grid(title, notes, [*header, "Runs"], list(lines.values()), footnote)


def _caveats(figures: Sequence[dict[str, Any]], paper: dict[str, str]) -> list[str]:
    """Each once, with the rows that it is true of unless those are all that were run."""
    protocols = {figure["row"]: figure["protocol"] for figure in figures if figure["value"] is not None}
    is_compared, rows_by_caveat = any(figure["published"] is not None for figure in figures), defaultdict(list)
    for row, protocol in protocols.items():
        for caveat in _departures(protocol, paper if is_compared else {}):
            rows_by_caveat[caveat].append(row)
    return [
        f"{caveat}." if len(rows) == len(protocols) else f"{caveat} ({', '.join(rows)})."
        for caveat, rows in rows_by_caveat.items()
    ]


def _departures(protocol: dict[str, Any], paper: dict[str, str]) -> Iterator[str]:
    for unit in ("frames", "sequences"):
        if left_out := protocol.get(f"{unit}_left_out"):
            yield f"{left_out} of the {left_out + protocol[unit]} test {unit} were not scored"
    for name, theirs in paper.items():
        ours = ", ".join(value) if isinstance(value := protocol.get(name, theirs), list) else str(value)
        if theirs.casefold() not in ours.casefold():
            yield f"{name.replace('_', ' ').capitalize()}: {ours.partition(';')[0]}, where the paper has {theirs}"
    if protocol.get("earlier_code"):
        yield "The code has changed since these runs"


def _measured(figure: dict[str, Any]) -> str:
    if figure["value"] is None:
        return "not run" if "not_run" in figure["protocol"] else "none"
    return f"{figure['value']:.2f}" + ("" if figure["std"] is None else f" ± {figure['std']:.2f}")


def _runs(protocol: dict[str, Any]) -> str:
    if "not_run" in protocol:
        return protocol["not_run"]
    return f"partial: {protocol['runs']} of {protocol['runs_wanted']}" if protocol["partial"] else str(protocol["runs"])


def as_markdown(results: Results) -> str:
    claims = [claims_grid(results)] if results.get("claims") else []
    method = [f"{METHOD}\n"] * any(figure.get("interval") for figure in results["rows"])
    return "\n".join([*map(grid_as_markdown, claims + grids(results)), *method])


def grid_as_markdown(grid: Grid) -> str:
    cells = [[_escaped(cell) for cell in line] for line in (grid.header, *grid.lines)]
    cells.insert(1, ["---", *["---:"] * (len(grid.header) - 1)])
    heading = " ".join([f"**{_escaped(grid.title)}**", *map(_escaped, grid.notes)])
    footnote = grid.footnote and f"\n{_escaped(grid.footnote)}\n"
    return heading + "\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells) + footnote


def _escaped(text: str) -> str:
    return "".join(f"\\{character}" if character in "\\`*<>[]|" else character for character in " ".join(text.split()))
