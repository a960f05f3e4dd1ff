"""Finds the experiments that come with handlab, in a checkout or an installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel maps the folder into the package; in a checkout it lies beside it.
EXPERIMENTS = _PACKAGE / "experiments" if (_PACKAGE / "experiments").is_dir() else _PACKAGE.parent / "experiments"


def shipped_or_own(path: str) -> Path:
    """`experiments/...` names a shipped file from any folder, unless the user has such a file there."""
    own = Path(path)
    if not own.exists() and own.parts[:1] == ("experiments",) and (EXPERIMENTS.parent / own).exists():
        return EXPERIMENTS.parent / own
    return own
