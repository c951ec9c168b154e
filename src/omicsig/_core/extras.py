"""Optional dependencies."""

import importlib
from typing import Any


def import_extra(module: str, *, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        msg = f"This needs {module}, which is optional. Install it with: pip install 'omicsig[{extra}]'"
        raise ImportError(msg) from error
