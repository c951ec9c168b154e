"""The warning for what is legal but unwise."""

import inspect
import warnings


class StudyWarning(UserWarning):
    """A result that was computed as asked, but needs care in reading."""


def warn(message: str) -> None:
    """Warn at the caller's line, however deep in the package the cause was found."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("omicsig.", "sklearn.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, StudyWarning, stacklevel=level)
