"""Wording that messages and summaries share."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it holds."""
    return value.item() if isinstance(value, np.generic) else value


def listed(values: Iterable[Any], limit: int = 5) -> str:
    """Quote the first few values, and count the rest."""
    values = list(values)
    shown = ", ".join(repr(plain(value)) for value in values[:limit])
    return f"{shown} and {len(values) - limit:,} more" if len(values) > limit else shown


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def spelling_key(value: Any) -> Any:
    """What is left of a label without its letter case and spaces."""
    return "".join(value.split()).casefold() if isinstance(value, str) else value


def require_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    choices = list(choices)
    if value not in choices:
        msg = f"{name} must be one of {listed(choices, len(choices))}; got {value!r}."
        raise ValueError(msg)
