import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from omicsig import Dataset, evaluate, write_report

AWKWARD = ["<script>alert(1)</script>", "$x_1$", "=SUM(A1)", '"><img src=x onerror=alert(1)>', "白血病" + "W" * 150]


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """The report of a study whose classes, features, samples and batches all have awkward names; and those names."""
    rng, state = np.random.default_rng(0), np.arange(60) % 5
    ids, features = ([*AWKWARD, *(f"{stem}{number}" for number in range(n))] for stem, n in (("s", 55), ("f", 495)))
    X = pd.DataFrame(rng.normal(size=(60, 500)) + 4 * (state[:, None] == np.arange(500)), ids, features)
    samples = pd.DataFrame({"<b>": np.take(AWKWARD, state), AWKWARD[2]: rng.choice(AWKWARD[:2], 60)}, ids)
    annotation = pd.DataFrame({AWKWARD[3]: features}, features)
    data = Dataset(X, samples, features=annotation, target="<b>", batch=AWKWARD[2], notes=AWKWARD[:1])
    result = evaluate(make_pipeline(SelectKBest(k=7), RidgeClassifier()), data, cv=3)
    return write_report(result, tmp_path_factory.mktemp("report") / "awkward.html", title=AWKWARD[0]), AWKWARD
