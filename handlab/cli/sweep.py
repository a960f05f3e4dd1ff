"""Run a sweep file in Weights & Biases' format, through W&B or, with --local, with no account."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from handlab.cli.options import add_code_choice, add_overrides, add_placement, count, overrides_in, placement_in
from handlab.errors import InputError

EXAMPLE = "handlab sweep experiments/dsf/sweeps/losses.yaml --local --set data.root=/data/nyu"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--local", action="store_true", help="run a grid or random sweep here and rank the trials")
    parser.add_argument("--count", type=count, metavar="N", help="at most this many trials")
    parser.add_argument("--seed", type=int, default=0, help="of a local random sweep")
    parser.add_argument("--out", type=Path, metavar="DIR", help="of a local sweep (default: runs/sweep-NAME)")
    parser.add_argument("--scale", choices=("smoke", "laptop", "paper"), default="paper")
    parser.add_argument("--seeds", type=count, default=1, metavar="N", help="for each trial of a local sweep")
    add_placement(parser)
    add_code_choice(parser)
    add_overrides(parser, "change every trial's config")


def run(options: Namespace) -> None:
    from handlab.recipes.sweep_runs import LocalRun, run_locally, run_on_wandb
    from handlab.recipes.sweeps import Sweep
    from handlab.training.configs import shipped_or_own

    sweep = Sweep(shipped_or_own(options.file), options.scale)
    if options.local:
        out = options.out or Path("runs") / f"sweep-{sweep.path.stem}"
        choices = options.count, options.seed, options.seeds, options.on_change, placement_in(options), options.share
        run_locally(sweep, overrides_in(options), LocalRun(out, *choices))
    elif options.seeds > 1 or options.jobs or options.slurm is not None or options.share:
        raise InputError("--seeds, --jobs, --slurm and --share need --local. With W&B, start an agent for each device.")
    else:
        run_on_wandb(sweep, overrides_in(options), options.count)
