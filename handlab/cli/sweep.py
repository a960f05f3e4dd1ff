"""Run a sweep file in Weights & Biases' format, through W&B or, with --local, with no account."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.cli.options import add_code_choice, add_overrides, count, overrides_in

EXAMPLE = "handlab sweep experiments/dsf/sweeps/losses.yaml --local --set data.root=/data/nyu"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--local", action="store_true", help="run a grid or random sweep here and rank the trials")
    parser.add_argument("--count", type=count, metavar="N", help="at most this many trials")
    parser.add_argument("--seed", type=int, default=0, help="of a local random sweep")
    parser.add_argument("--out", type=Path, metavar="DIR", help="of a local sweep (default: runs/sweep-NAME)")
    add_code_choice(parser)
    add_overrides(parser, "change every trial's config")


def run(options: Namespace) -> None:
    from handlab.recipes.sweep_runs import run_locally, run_on_wandb
    from handlab.recipes.sweeps import Sweep
    from handlab.training.configs import shipped_or_own

    sweep = Sweep(shipped_or_own(options.file))
    if options.local:
        out = options.out or Path("runs") / f"sweep-{sweep.path.stem}"
        run_locally(sweep, overrides_in(options), options.count, options.seed, out, options.on_change)
    else:
        run_on_wandb(sweep, overrides_in(options), options.count)
