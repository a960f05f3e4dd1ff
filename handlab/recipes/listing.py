"""`handlab list`, from the files that are shipped. It imports no method."""

from datamodules.catalogue import DATASETS, Dataset, is_simulated
from handlab.recipes.schema import load_recipe, shipped_recipes
from handlab.training.configs import EXPERIMENTS, flattened
from handlab.yaml_files import read_yaml


def listing() -> str:
    lines = ["Recipes (handlab reproduce NAME)"]
    for recipe in map(load_recipe, shipped_recipes()):
        needs = recipe.all_datasets
        tables = ", ".join(table.name for table in recipe.tables)
        lines.append(f"  {recipe.name:<14}{recipe.title}")
        lines.append(f"  {'':<14}Tables: {tables}. Data: {', '.join(needs)}")

    lines += ["", "Methods (handlab fit --config FILE)"]
    models = {
        path.relative_to(EXPERIMENTS.parent).as_posix(): model.rpartition(".")[2]
        for path in sorted(EXPERIMENTS.glob("*/*.yaml"))
        if (model := flattened(read_yaml(path)).get("model.class_path"))
    }
    lines += [f"  {config:<{max(map(len, models))}}  {model}" for config, model in models.items()]

    lines += ["", "Datasets (handlab data check DATASET ROOT)"]
    lines += [f"  {dataset.name:<14}{dataset.summary}; {_presence(dataset)}" for dataset in DATASETS.values()]
    return "\n".join(lines)


def _presence(dataset: Dataset) -> str:
    if (root := dataset.find()) is None:
        return f"not found in {dataset.default_root()}"
    return f"{'simulated' if is_simulated(root) else 'present'} in {root}"
