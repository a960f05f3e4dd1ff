"""Makes the user's own code importable: methods, datasets and skeletons that are no part of handlab."""

import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

from handlab.errors import InputError


def search_for_code_in(*folders: Path) -> None:
    """After every installed package, so that none is hidden."""
    sys.path.extend(
        place for place in dict.fromkeys(str(folder.absolute()) for folder in folders) if place not in sys.path
    )
    invalidate_caches()


def import_plugin(name: str) -> None:
    """A module's name, or the path of a Python file or package."""
    is_path = (path := Path(name)).suffix == ".py" or path.is_dir()
    search_for_code_in(path.absolute().parent if is_path else Path())
    try:
        import_module(path.stem if is_path else name)
    except ModuleNotFoundError as error:
        raise InputError(f"The plugin {name} cannot be imported: {error}.") from error
