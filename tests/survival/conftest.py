import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def lifelines():
    return pytest.importorskip("lifelines")


@pytest.fixture
def visits():
    """Simulated: 120 samples of 40 patients, with many tied times, and a hazard that rises with `marker`."""
    rng = np.random.default_rng(1)
    patient = rng.permutation(120) % 40
    marker = rng.normal(size=40)[patient] + 0.5 * rng.normal(size=120)
    onset, lost = rng.exponential(10 * np.exp(-0.7 * marker)), rng.exponential(20, 120)
    columns = {
        "duration": np.ceil(np.minimum(onset, lost)),
        "event": (onset <= lost).astype(int),
        "patient": patient,
        "marker": marker,
        "age": rng.uniform(20, 70, 40)[patient],
        "arm": np.array(["a", "b", "c"])[patient % 3],
        "site": rng.choice(["north", "south"], 120),
    }
    return pd.DataFrame(columns, index=[f"s{i}" for i in range(120)])
