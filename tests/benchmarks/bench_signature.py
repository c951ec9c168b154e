"""Scoring one new sample with a saved model, on simulated data."""

import time
from pathlib import Path

from harness import Job, best_time, python


def scorer(tool, path):
    """Load the model, and return a function that scores a frame."""
    if tool == "omicsig":
        import omicsig

        signature = omicsig.Signature.load(f"{path}.omicsig")
        return lambda sample: signature.predict(sample)["score"].iloc[0]
    if tool == "skops":
        import skops.io

        model = skops.io.load(f"{path}.skops", trusted=skops.io.get_untrusted_types(file=f"{path}.skops"))
    else:
        import pickle

        model = pickle.loads(Path(f"{path}.pickle").read_bytes())
    respond = getattr(model, "decision_function", model.predict_proba)
    return lambda sample: respond(sample).ravel()[-1]


def read_sample(path):
    import pandas as pd

    return pd.read_csv(f"{path}.csv", index_col=0).T


def from_start(tool, path):
    """All that a fresh process takes, imports included."""
    score = scorer(tool, path)(read_sample(path))
    return time.process_time(), f"score {score:.6f}"


def once_loaded(tool, path):
    score, sample = scorer(tool, path), read_sample(path)
    seconds, value = best_time(lambda: score(sample))
    return seconds, f"score {value:.6f}"


def jobs(folder):
    import contextlib
    import pickle

    import numpy as np
    import pandas as pd
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_selection import SelectKBest
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from omicsig import Signature

    X = pd.DataFrame(np.random.default_rng(0).normal(20, 1, (101, 5000))).add_prefix("p")
    models = {"Linear model": LogisticRegression(), "Forest": RandomForestClassifier(500, random_state=0)}
    for name, last in models.items():
        path = folder / name
        model = make_pipeline(StandardScaler(), SelectKBest(k=20), last).fit(X[1:], (X["p0"] > X["p1"])[1:])
        X.loc[0].to_csv(f"{path}.csv")
        Signature(model).save(f"{path}.omicsig")
        Signature(model).predict(X)  # a forest compiles on its first use after installing
        Path(f"{path}.pickle").write_bytes(pickle.dumps(model))
        with contextlib.suppress(ImportError):
            import skops.io

            skops.io.dump(model, f"{path}.skops")
        job = f"{name} on 20 of 5,000 features"
        pickled, skopped = python(from_start, "pickle", path), python(from_start, "skops", path, needs=["skops"])
        yield Job(
            f"{job}: start, load and score a sample",
            python(from_start, "omicsig", path),
            {"pickled Pipeline": pickled, "skops": skopped},
        )
        yield Job(
            f"{job}: score another",
            python(once_loaded, "omicsig", path),
            {"Pipeline": python(once_loaded, "pickle", path)},
        )
