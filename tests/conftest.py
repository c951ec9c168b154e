import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("OMICSIG_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and peers' outputs. Naming it in OMICSIG_SHARED, as CI does, forbids skipping."""
    if not (SHARED / "reference").is_dir() and "OMICSIG_SHARED" not in os.environ:
        pytest.skip("needs the reference data in ../shared")
    return SHARED
