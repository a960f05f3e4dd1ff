"""Run the stages behind a paper's tables, and report our figures beside the published ones.

Repeat the command at any time: it skips what is finished and resumes what was interrupted.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.cli.options import (
    add_code_choice,
    add_overrides,
    add_placement,
    assignment,
    count,
    overrides_in,
    placement_in,
)

EXAMPLE = "handlab reproduce dsf --scale laptop --data nyu=/data/nyu --rows III"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a recipe from `handlab list`, or the path of your own")
    parser.add_argument("--scale", choices=("smoke", "laptop", "paper"), default="paper")
    parser.add_argument("--data", type=assignment, nargs="+", action="extend", default=[], metavar="DATASET=ROOT")
    parser.add_argument("--mano", type=Path, metavar="FILE", help="MANO_RIGHT.pkl (default: the open hand)")
    parser.add_argument("--poses", type=Path, metavar="BANK", help="from `data fit-poses`, or the MANO file's own")
    parser.add_argument("--rows", nargs="+", action="extend", default=[], help="tables, rows or TABLE/ROW")
    parser.add_argument("--available", action="store_true", help="pass over rows whose data is missing")
    parser.add_argument("--seeds", type=count, metavar="N", help="default: the recipe's, for the scale")
    parser.add_argument(
        "--dry-run", action="store_true", help="check the settings, print the plan and its cost, and stop"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: runs/NAME-SCALE")
    add_placement(parser)
    add_code_choice(parser)
    add_overrides(parser, "change every stage's config, or one stage's with STAGE:KEY=VALUE")


def run(options: Namespace) -> None:
    from handlab.recipes.plan import Request
    from handlab.recipes.reproduce import describe_plan, reproduce
    from handlab.recipes.schema import load_recipe

    data = {name.lower(): Path(root) for name, root in options.data}
    recipe = load_recipe(options.name).given(data)
    request = Request(
        recipe,
        options.scale,
        options.out or Path("runs") / f"{recipe.name}-{options.scale}",
        data,
        options.mano,
        options.rows,
        options.available,
        options.seeds,
        overrides_in(options),
        options.poses,
        options.on_change,
        placement_in(options),
        options.share,
    )
    if options.dry_run:
        print(describe_plan(request))
    else:
        reproduce(request)
