"""Turns a recipe and a command's options into stages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from datamodules.catalogue import DATASETS, dataset_named, own_dataset
from handlab.errors import InputError
from handlab.recipes.scheduling import Placement
from handlab.recipes.schema import FOLD, MAX_SEEDS, Recipe, Row, Table
from handlab.recipes.stages import Stage
from handlab.recipes.store import OnChange, StageStore
from handlab.training.configs import DATA_CLASS, Settings, flattened, merged, with_other_data


@dataclass(frozen=True)
class Request:
    """What `handlab reproduce` was asked for.

    Attributes:
        data: Roots by dataset, where the user gave them.
        rows: Names of rows or tables, or TABLE/ROW. Empty for all.
        available: Pass over the rows whose data is missing.
        overrides: For every stage, or for one where the name is STAGE:SETTING.
        poses: A pose bank for the rendered hands, in place of the procedural prior.
        on_change: What to do with the selected rows' stages whose code has changed since they ran.
        shared: Output folders whose finished stages may be copied.
    """

    recipe: Recipe
    scale: str
    out: Path
    data: dict[str, Path] = field(default_factory=dict)
    mano: Path | None = None
    rows: Sequence[str] = ()
    available: bool = False
    seeds: int | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    poses: Path | None = None
    on_change: OnChange = "stop"
    placement: Placement = field(default_factory=Placement)
    shared: Sequence[Path] = ()

    def __post_init__(self) -> None:
        recipe = self.recipe
        if self.scale not in recipe.scales:
            raise InputError(f"The recipe {recipe.name} has no {self.scale} scale, only {', '.join(recipe.scales)}.")
        if not 0 < self.seed_count <= MAX_SEEDS or recipe.scales[self.scale].seeds > MAX_SEEDS:
            raise InputError(f"The number of seeds must be from 1 to {MAX_SEEDS}.")
        known = {name for table, row in recipe.rows() for name in _names(table, row)}
        if unknown := [name for name in self.rows if name.casefold() not in known]:
            choices = ", ".join(f"{table.name}/{row.name}" for table, row in recipe.rows())
            raise InputError(f"--rows {unknown[0]} matches no table or row. The rows are {choices}.")
        if strays := {name.rpartition(":")[0] for name in self.overrides} - {"", *recipe.stages}:
            raise InputError(f"--set names the stage {strays.pop()}, but the stages are {', '.join(recipe.stages)}.")
        for name, option in (("seed_everything", "--seeds"), ("data.root", "--data"), ("model.mano", "--mano")):
            if any(key.rpartition(":")[2] == name for key in self.overrides):
                raise InputError(f"Use {option}, not --set {name}.")
        if (self.mano or self.poses) and not any(step.hand_model for step in recipe.stages.values()):
            raise InputError(f"{recipe.name} has no hand model, so --mano and --poses do not apply.")
        used = set(recipe.all_datasets)
        if unused := set(self.data) - used:
            raise InputError(
                f"--data names {unused.pop()}, but {recipe.name} uses {', '.join(sorted(used)) or 'none'}."
            )

    def selects(self, table: Table, row: Row) -> bool:
        return not self.rows or any(name.casefold() in _names(table, row) for name in self.rows)

    def folds(self, row: Row) -> list[int | str]:
        return row.folds[: self.recipe.scales[self.scale].folds]

    @property
    def seed_count(self) -> int:
        return self.seeds or self.recipe.scales[self.scale].seeds


def _names(table: Table, row: Row) -> set[str]:
    return {name.casefold() for name in (table.name, row.name, f"{table.name}/{row.name}")}


@dataclass(frozen=True)
class PlannedRow:
    """A row, and the last stage of each of its runs.

    Attributes:
        runs: For each seed of a full set, one stage for each fold. Empty where data is missing.
        missing: Datasets that the row needs and that are not here.
    """

    table: Table
    row: Row
    runs: list[list[Stage]]
    missing: list[str]


def plan_rows(request: Request, roots: dict[str, Path], store: StageStore) -> list[PlannedRow]:
    """Every row of the recipe, selected or not, because a report shows whatever has been finished."""
    recipe, builder = request.recipe, _StageBuilder(request, roots, store)
    seeds = max(request.seed_count, recipe.scales[request.scale].seeds)
    planned = []
    for table, row in recipe.rows():
        missing = [name for name in recipe.datasets(row) if name not in roots]
        runs, redo = [], request.on_change == "redo" and request.selects(table, row)
        for seed in () if missing else count():
            finals = [builder.last_stage(row.stages, row, seed, fold, redo) for fold in request.folds(row) or [""]]
            if seed >= seeds and not any(stage.is_finished for stage in finals):  # an earlier command may have run more
                break
            runs.append(finals)
        planned.append(PlannedRow(table, row, runs, missing))
    return planned


class _StageBuilder:
    def __init__(self, request: Request, roots: dict[str, Path], store: StageStore) -> None:
        self.request, self.roots, self.store = request, roots, store
        self._config, self._built = cache(request.recipe.settings), dict[str, Stage]()

    def last_stage(self, names: Sequence[str], row: Row, seed: int, fold: int | str, redo: bool) -> Stage:
        """Stages may use the same earlier ones many times over, so each is built once."""
        if (key := repr((names, row.stages[-1], row.data, row.set, row.uses, seed, fold, redo))) not in self._built:
            self._built[key] = self._build(names, row, seed, fold, redo)
        return self._built[key]

    def _build(self, names: Sequence[str], row: Row, seed: int, fold: int | str, redo: bool) -> Stage:
        (*earlier, name), recipe = names, self.request.recipe
        step, helpers_row = recipe.stages[name], replace(row, uses={})
        parent = self.last_stage(earlier, row, seed, fold, redo) if earlier else None
        uses = step.uses | row.uses
        helpers = {key: self.last_stage(chain, helpers_row, seed, fold, redo) for key, chain in uses.items()}
        # Regeneration covers every sequence, so the folds can share it.
        changes = row.set if recipe.follows(row, step) and step.verb != "regenerate" else {}
        # A stage with no data renders hands for the row's dataset.
        config = self._config(
            name, self.request.scale, row.data if recipe.follows(row, step) or not step.data else None
        )
        settings = merged(with_other_data(config, flattened(changes)), self._overrides(name), {"seed_everything": seed})
        settings = {key: fold if value == FOLD else value for key, value in settings.items()}
        if dataset := recipe.dataset(row, step):
            settings["data.root"] = str(self.roots[dataset])
        if dataset and step.data and dataset != step.data and DATA_CLASS not in flattened(changes):
            old, new = DATASETS.get(step.data) or own_dataset(step.data), dataset_named(dataset)
            is_depth = settings["data.class_path"].endswith(f".{old.depth_datamodule}")
            settings["data.class_path"] = f"datamodules.{new.depth_datamodule if is_depth else new.datamodule}"
        if step.hand_model and self.request.mano and parent is None:  # later stages get the hand with the weights
            settings["model.mano"] = str(self.request.mano)
        if step.hand_model and self.request.poses:
            settings["model.synthesis.bank"] = str(self.request.poses)
        return self.store.stage(Path(step.config).stem, step.verb, settings, parent, helpers, redo)

    def _overrides(self, stage: str) -> Settings:
        scoped = ((*key.rpartition(":")[::2], value) for key, value in self.request.overrides.items())
        return {key: value for scope, key, value in scoped if scope in ("", stage)}


def stages_to_visit(request: Request, rows: Sequence[PlannedRow]) -> list[Stage]:
    """The selected rows' stages, each once. Seed by seed, so that a whole table appears early."""
    chosen = [row for row in rows if row.runs and request.selects(row.table, row.row)]
    finals = (final for seed in range(request.seed_count) for row in chosen for final in row.runs[seed])
    return list({stage.folder: stage for final in finals for stage in final.lineage}.values())
