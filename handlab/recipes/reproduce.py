"""`handlab reproduce`: check the inputs, run the stages that are not finished, and report."""

import math
import time
from functools import partial
from pathlib import Path

from datamodules.catalogue import DATASETS, dataset_named, is_simulated, own_dataset
from handlab.errors import InputError
from handlab.outputs.ownership import OutputFolder
from handlab.recipes.plan import PlannedRow, Request, plan_rows, stages_to_visit
from handlab.recipes.ranks import claimed_by_first_rank, is_first_rank
from handlab.recipes.report import REPORT_NAMES, unlisted_reports, write_reports
from handlab.recipes.scheduling import run_stages
from handlab.recipes.stages import Stage
from handlab.recipes.store import STAGES_NAME, StageStore, require_a_choice

_WAIT_FOR_FIRST_RANK_SECONDS = 600
_REFRESH_SECONDS = 30  # a report takes a second or two to draw


def reproduce(request: Request) -> None:
    roots = _find_data(request)
    owner, unlisted = f"reproduce {request.recipe.identity}", partial(unlisted_reports, request.recipe.name)
    with claimed_by_first_rank(request.out, owner, unlisted) as folder:
        if folder:
            folder.require_free(REPORT_NAMES)
            folder.reserve(STAGES_NAME)
        for name, root in roots.items():
            if not root.exists():
                _simulate(request, name, root, folder)
        rows = plan_rows(request, roots, store := StageStore(request.out, request.shared))
        require_a_choice(stages := stages_to_visit(request, rows), request.on_change)
        finals = {stage.folder: stage for row in rows for run in row.runs for stage in run}
        has_work, refreshed = not all(stage.is_finished for stage in stages), time.monotonic()

        def refresh(ended: Stage) -> None:
            nonlocal refreshed
            if (
                folder
                and ended.folder in finals
                and ended.is_finished
                and time.monotonic() > refreshed + _REFRESH_SECONDS
            ):
                write_reports(request, rows, folder, with_wandb=False)
                refreshed = time.monotonic()

        try:
            run_stages(stages, store, request.placement, refresh)
        finally:
            if folder and any(stage.is_finished for stage in finals.values()):
                markdown = write_reports(request, rows, folder, with_wandb=has_work)
                print(f"\n{markdown}\nReport: {request.out / 'report.html'}")
    if is_first_rank():
        print(_skipped(request, rows), end="")


def describe_plan(request: Request) -> str:
    """What `reproduce` would do. It writes nothing, and missing data is listed, not raised."""
    from handlab.recipes.cost import Costs
    from handlab.recipes.execution import check_stages

    roots, store = _find_data(request, required=False), StageStore(request.out, request.shared)
    # Settings are checked, and costs counted, for the rows that lack their data too.
    anywhere = {name: request.out / "data" / name for name in request.recipe.all_datasets} | roots
    every_row = plan_rows(request, anywhere, store)
    check_stages(stages_to_visit(request, every_row), settings_only=True)
    rows = plan_rows(request, roots, store)
    lines = [f"{request.recipe.name} at the {request.scale} scale, {request.seed_count} seed(s), in {request.out}"]
    for row in rows:
        if request.selects(row.table, row.row):
            missing = f"  (needs {', '.join(row.missing)})" if row.missing else ""
            lines.append(f"  {row.table.name}/{row.row.name}: {' > '.join(row.row.stages)}{missing}")
    stages = stages_to_visit(request, rows)
    statuses = ["to copy" if not stage.is_finished and store.twin_of(stage) else stage.status for stage in stages]
    lines += ["", f"{len(stages)} distinct stages:"]
    lines += [f"  {status:<10} {stage.folder.name}" for status, stage in zip(statuses, stages, strict=True)]

    simulated = request.recipe.scales[request.scale].simulate.values()
    costs = Costs(max((sizes.get("frames", 0) for sizes in simulated), default=0) or math.inf)
    lines += ["", "Still to do. Tables share stages, so the whole is less than their sum:"]
    parts = {table.name: [row for row in every_row if row.table is table] for table in request.recipe.tables}
    for name, some in (*parts.items(), ("In all", every_row)):
        if visited := stages_to_visit(request, some):
            due = [stage for stage in visited if not (stage.is_finished or store.twin_of(stage))]
            lines.append(f"  {name}: {costs.summary(due)}")
    return "\n".join(lines)


def _find_data(request: Request, required: bool = True) -> dict[str, Path]:
    """The root of each dataset that is here, or that the smoke scale will simulate."""
    recipe, roots = request.recipe, {}
    needed = {name for table, row in recipe.rows() if request.selects(table, row) for name in recipe.datasets(row)}
    missing = []
    for name in recipe.all_datasets:
        dataset = DATASETS.get(name) or own_dataset(name)
        if name in request.data:
            roots[name] = dataset.locate(request.data[name])
        elif request.scale == "smoke" and dataset.simulator:
            roots[name] = request.out / "data" / name
        elif (root := dataset.find()) and not is_simulated(root):
            roots[name] = root
        elif name in needed:
            simulated = f"{root} holds simulated data, which is used only if you name it: --data {name}={root}"
            missing.append(simulated if root else dataset.missing_message())
    runnable = any(
        request.selects(table, row) and set(recipe.datasets(row)) <= set(roots) for table, row in recipe.rows()
    )
    if missing and required and not (request.available and runnable):
        raise InputError(
            "\n".join(missing) + "\nName another folder with --data DATASET=ROOT (for make, DATA=DATASET=ROOT), "
            "or set HANDLAB_DATA.\nTo try every row on simulated data in a few minutes: "
            f"make reproduce-{recipe.name} SCALE=smoke, or handlab reproduce {recipe.name} --scale smoke"
        )
    return roots


def _simulate(request: Request, name: str, root: Path, folder: OutputFolder | None) -> None:
    if folder:
        folder.reserve(root.relative_to(request.out).as_posix())
        dataset_named(name).simulate(root, **request.recipe.scales[request.scale].simulate.get(name, {}))
    deadline = time.monotonic() + _WAIT_FOR_FIRST_RANK_SECONDS
    while not root.exists():
        if time.monotonic() > deadline:
            raise InputError(f"{root} did not appear. Every node must see the same --out folder.")
        time.sleep(0.2)


def _skipped(request: Request, rows: list[PlannedRow]) -> str:
    skipped = [row for row in rows if row.missing and request.selects(row.table, row.row)]
    return "".join(f"Not run: {r.table.name}/{r.row.name} needs {', '.join(r.missing)}\n" for r in skipped)
