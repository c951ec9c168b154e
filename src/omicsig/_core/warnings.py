"""The warning for what is legal but unwise."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_muted = ContextVar("muted", default=False)


class StudyWarning(UserWarning):
    """A result that was computed as asked, but needs care in reading."""


@contextmanager
def muted() -> Iterator[None]:
    """Keep quiet in this thread: what one fold of hundreds has to say, the final fit says once."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def warn(message: str) -> None:
    """Warn at the caller's line, however deep in the package the cause was found."""
    if _muted.get():
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("omicsig.", "sklearn.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, StudyWarning, stacklevel=level)
