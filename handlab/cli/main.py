"""The `handlab` command. A verb's module imports heavy libraries only once it runs, so help is instant."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from handlab import __version__
from handlab.errors import InputError
from handlab.plugins import import_plugin

VERBS = {
    "predict": "joints and a mesh from depth frames",
    "adapt": "fine-tune on your own depth frames, with no labels",
    "export": "write a network as one ONNX file",
    "demo": "simulate a new camera, adapt to it without labels, and write a report",
    "reproduce": "run a paper's experiments and report them beside the published figures",
    "sweep": "search over settings, with Weights & Biases or locally",
    "score": "score a file of predictions against a dataset's truth",
    "data": "check, prepare or simulate a dataset, fit poses to it, or generate images",
    "list": "show the recipes, methods and datasets, and which data is present",
}
TRAINER_VERBS = {
    "fit": "train from a config",
    "validate": "score on a config's validation data",
    "test": "score on a config's test data",
}
_INTERRUPTED = 130
_PLUGINS = argparse.ArgumentParser("handlab", add_help=False, allow_abbrev=False)
_PLUGINS.add_argument("--plugin", action="append", default=[], metavar="FILE", help="import code of your own first")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "handlab", description="Hand and body pose experiments.", epilog="example: handlab demo"
    )
    parser.add_argument("--version", action="version", version=f"handlab {__version__}")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for name, summary in VERBS.items():
        module = import_module(f"handlab.cli.{name}")
        verb = verbs.add_parser(
            name,
            parents=[_PLUGINS],
            help=summary,
            description=module.__doc__,
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(verb)
        verb.set_defaults(run=module.run)
    for name, summary in TRAINER_VERBS.items():
        verbs.add_parser(name, help=summary)
    return parser


def main(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        _require_our_datamodules()
        given, arguments = _PLUGINS.parse_known_args(arguments)
        for plugin in given.plugin:
            import_plugin(plugin)
        if arguments and arguments[0] in TRAINER_VERBS:
            from handlab.training.trainer import run_trainer

            run_trainer(list(arguments))
        else:
            options = build_parser().parse_args(arguments)
            options.run(options)
    except (InputError, OSError) as error:
        print(f"handlab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _require_our_datamodules() -> None:
    """The name is a common one, and `python -m` looks in the working directory first."""
    spec = find_spec("datamodules")
    places = [Path(place) for place in spec.submodule_search_locations or [str(spec.origin)]] if spec else []
    if places and not (places[0] / "catalogue.py").is_file():
        raise InputError(
            f"{places[0]} hides handlab's own `datamodules` package. "
            "Use the `handlab` command or `python -P -m handlab`, or rename yours."
        )


def run() -> None:
    sys.exit(main(sys.argv[1:]))
