"""The warning for what is legal but unwise."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


class StudyWarning(UserWarning):
    """A result that was computed as asked, but needs care in reading."""


@contextmanager
def muted() -> Iterator[list[str]]:
    """Collect this thread's warnings instead of giving them, as hundreds of folds would repeat them."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


def warn(message: str) -> None:
    """Warn at the caller's line, however deep in the package the cause was found."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(("omicsig.", "sklearn.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, StudyWarning, stacklevel=level)
