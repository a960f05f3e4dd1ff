"""The exceptions for mistakes that the user can fix."""


class InputError(ValueError):
    """A file, folder or option cannot be used. The message names it, the cause and the fix."""


class DivergedError(InputError):
    """A loss term or a prediction stopped being finite."""
