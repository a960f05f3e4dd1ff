"""The exceptions for mistakes that the user can fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, folder or option cannot be used. The message names it, the cause and the fix."""


class DivergedError(InputError):
    """A loss term or a prediction stopped being finite."""


class DegenerateError(InputError):
    """The points or the cameras do not determine the geometry that was asked for."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """An `InputError` in the block gains the name of the file that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Whatever goes wrong with a file in the block becomes an `InputError` that names it."""
    with naming(source):
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # each library has its own exceptions for a damaged file
            raise InputError(f"it cannot be read ({error}).") from error


def require_positive(**settings: float) -> None:
    for name, value in settings.items():
        if not value > 0:
            raise InputError(f"The setting {name} must be above 0, not {value}.")


def require_format(path: object, stored: object, supported: int) -> None:
    if stored != supported:
        raise InputError(f"{path} has format {stored}, and this release reads format {supported}. Upgrade handlab.")
