"""Show the recipes, methods and datasets, and which data is present."""

from argparse import ArgumentParser, Namespace

EXAMPLE = "HANDLAB_DATA=/data handlab list"


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(options: Namespace) -> None:
    from handlab.recipes.listing import listing

    print(listing())
