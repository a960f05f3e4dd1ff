"""A recipe lists a paper's tables, and each row as the stages that produce it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, TypeAdapter, ValidationError

from handlab.errors import InputError
from handlab.plugins import search_for_code_in
from handlab.training.configs import (
    EXPERIMENTS,
    Settings,
    dataset_settings,
    flattened,
    merged,
    read_config,
    with_other_data,
)
from handlab.yaml_files import read_yaml

Verb = Literal["fit", "test", "regenerate"]
DatasetName = Annotated[str, AfterValidator(str.lower)]
FOLD = "$fold"
MAX_STAGES_OF_A_ROW, MAX_SEEDS = 50, 100
_FILE_NAME = "recipe.yaml"


class _Strict:
    __pydantic_config__ = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


@dataclass(frozen=True)
class Step(_Strict):
    """A config and what to change in it.

    Attributes:
        verb: `regenerate` writes a gesture dataset's skeletons anew. Its config has only `data` and `model.weights`.
        data: The dataset whose root becomes `data.root`.
        set: Overrides. A value of `$fold` becomes the row's fold.
        uses: Settings that take what another stage made, each with the stages that lead to it.
        hand_model: False if it has none, so that `--mano` and `--poses` pass it by.
    """

    config: str
    verb: Verb = "fit"
    data: DatasetName | None = None
    set: dict[str, Any] = field(default_factory=dict)
    uses: dict[str, list[str]] = field(default_factory=dict)
    hand_model: bool = True


@dataclass(frozen=True)
class Row(_Strict):
    """Each stage starts from the weights of the one before it, and the last one gives the scores.

    Attributes:
        published: The paper's figures, by column.
        folds: The row runs once for each of these, for every seed.
        data: The dataset that takes the place of its last stage's, in every stage that reads that one.
        set: Overrides for each stage that reads that dataset.
        uses: As a step's, for each of its own stages.
        scores: Logged scores, by column, in place of the table's. None leaves the cell empty.
    """

    name: str
    stages: list[str]
    published: dict[str, float] = field(default_factory=dict)
    folds: list[int | str] = field(default_factory=list)
    data: DatasetName | None = None
    set: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, str | None] = field(default_factory=dict)
    uses: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Table(_Strict):
    """Rows with the same scores.

    Attributes:
        columns: Maps each heading to the logged score under it.
        quoted: Other methods' figures, which the paper quotes and nothing here runs.
    """

    name: str
    caption: str
    columns: dict[str, str]
    rows: list[Row]
    quoted: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Claim(_Strict):
    """What a paper `says`, as the claim that in one column of a table the row `lower` is below the row `higher`."""

    says: str
    table: str
    column: str
    lower: str
    higher: str


@dataclass(frozen=True)
class Scale(_Strict):
    """How large the runs are.

    Attributes:
        folds: Run only this many of a row's folds.
        simulate: The simulators' arguments, by dataset.
        set: Overrides by stage, for what an overlay cannot say because stages share its config.
    """

    seeds: int = 1
    folds: int | None = None
    simulate: dict[str, dict[str, int]] = field(default_factory=dict)
    set: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe(_Strict):
    """The contents of a recipe.yaml. A scale's overlay of CONFIG, if it has one, is in SCALE/ beside it.

    Attributes:
        stand_ins: Datasets that every row runs on in place of its own, when the user names one.
        paper: What the published figures were measured with, as words that a row's protocol must have to match.
    """

    folder: Path
    title: str
    citation: str
    scales: dict[str, Scale]
    stages: dict[str, Step]
    tables: list[Table]
    stand_ins: list[str] = field(default_factory=list)
    paper: dict[str, str] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    file: str = _FILE_NAME

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def identity(self) -> str:
        """Tells it from a copy of the same name, and from another recipe in its folder."""
        is_shipped = self.folder.resolve().parent == EXPERIMENTS.resolve() and self.file == _FILE_NAME
        return self.name if is_shipped else f"{self.name}/{self.file}"

    def given(self, datasets: Collection[str]) -> "Recipe":
        """With any stand-in among these in every row. The paper's figures are then left out, as not comparable."""
        if (stand_in := next((name for name in self.stand_ins if name in datasets), None)) is None:
            return self
        tables = [
            replace(table, quoted={}, rows=[replace(row, data=stand_in, published={}) for row in table.rows])
            for table in self.tables
        ]
        return replace(self, tables=tables)

    def rows(self) -> Iterator[tuple[Table, Row]]:
        return ((table, row) for table in self.tables for row in table.rows)

    def steps(self, names: Sequence[str]) -> list[Step]:
        """The named steps and all that they use, each once."""
        found: dict[str, Step] = {}

        def visit(chain: Sequence[str], users: tuple[str, ...]) -> None:
            if not chain or not set(chain) <= set(self.stages):
                raise InputError(f"must list stages from {', '.join(self.stages)}")
            for place, name in enumerate(chain):
                if name in users:
                    raise InputError(f"has the stage {name}, which uses itself")
                if max(place, len(users), len(found)) >= MAX_STAGES_OF_A_ROW:
                    raise InputError(f"needs over {MAX_STAGES_OF_A_ROW} stages, which is the limit")
                for used in () if name in found else self.stages[name].uses.values():
                    visit(used, (*users, name))
                found[name] = self.stages[name]

        visit(names, ())
        return list(found.values())

    def datasets(self, row: Row) -> list[str]:
        steps = [step for chain in (row.stages, *row.uses.values()) for step in self.steps(chain)]
        return list(dict.fromkeys(name for step in steps if (name := self.dataset(row, step))))

    def follows(self, row: Row, step: Step) -> bool:
        """Whether the row's `data` and `set` reach this step."""
        return step.data == self.stages[row.stages[-1]].data

    def dataset(self, row: Row, step: Step) -> str | None:
        return step.data and (row.data or step.data) if self.follows(row, step) else step.data

    @property
    def all_datasets(self) -> list[str]:
        return list(dict.fromkeys(name for _, row in self.rows() for name in self.datasets(row)))

    def settings(self, stage: str, scale: str, dataset: str | None = None) -> Settings:
        """`dataset` is one that takes the place of the config's own."""
        step = self.stages[stage]
        config = self.folder / step.config
        overlay = config.parent / scale / config.name
        own = with_other_data(read_config(config), dataset_settings(config, dataset))
        own = merged(own, read_yaml(overlay) if overlay.is_file() else {})
        return merged(with_other_data(own, flattened(step.set)), self.scales[scale].set.get(stage, {}))


def shipped_recipes() -> list[str]:
    return sorted(path.parent.name for path in EXPERIMENTS.glob(f"*/{_FILE_NAME}"))


def load_recipe(name: str) -> Recipe:
    """A shipped recipe by name, or a user's own by its file or folder."""
    path = EXPERIMENTS / name if name in shipped_recipes() else Path(name)
    path = path / _FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no recipe {name!r}. Name one of {', '.join(shipped_recipes())}, or a {_FILE_NAME}.")
    try:
        recipe = TypeAdapter(Recipe).validate_python(read_yaml(path) | {"folder": path.parent, "file": path.name})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{path}, at {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None
    search_for_code_in(Path(), recipe.folder)
    if strays := {stage for scale in recipe.scales.values() for stage in scale.set} - set(recipe.stages):
        raise InputError(f"{path}: a scale has settings for {strays.pop()}, which is not a stage.")
    for table, row in recipe.rows():
        try:
            recipe.datasets(row)
        except InputError as error:
            raise InputError(f"{path}: the row {row.name} {error}.") from None
        if not {*row.published, *row.scores} <= set(table.columns):
            raise InputError(f"{path}: the row {row.name} has a figure or score for a column that its table lacks.")
        if sum(other.name == row.name for other in table.rows) > 1:
            raise InputError(f"{path}: table {table.name} has two rows named {row.name}.")
    cells = {
        (table.name, column, row.name)
        for table, row in recipe.rows()
        for column, score in (table.columns | row.scores).items()
        if score
    }
    for claim in recipe.claims:
        if strays := {row for row in (claim.lower, claim.higher) if (claim.table, claim.column, row) not in cells}:
            raise InputError(
                f"{path}: a claim is about {strays.pop()}, which has no {claim.column} in table {claim.table}."
            )
    return recipe
