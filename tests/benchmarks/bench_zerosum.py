"""The zero-sum estimators beside glmnet: 10 shared folds and 100 penalties, through the DataFrame interface."""

import numpy as np
import pandas as pd
from harness import SHARED, Job, best_time, python, rscript


def simulated(n_samples, n_features, family):
    """Correlated log intensities, and an outcome that follows ten of them."""
    rng = np.random.default_rng(n_samples)
    X = (
        20
        + rng.normal(size=(n_samples, n_features))
        + rng.normal(size=(n_samples, 5)) @ rng.normal(0, 0.3, (5, n_features))
    )
    signal = X[:, :10] @ np.resize([1.0, -1.0], 10) + rng.normal(0, 1.5, n_samples)
    return X, pd.Series(signal if family == "gaussian" else signal > np.median(signal))


def leukaemia(outcome):
    from omicsig.datasets import load_leukemia

    data = load_leukemia("relapse" if outcome == "relapse" else "lineage")
    if outcome == "relapse":
        return data.X.to_numpy(), data.y
    column = data.samples[outcome].dropna()
    column = column[column.map(column.value_counts()) >= 10] if column.dtype.kind != "f" else column
    return data.X.loc[column.index].to_numpy(), column


def shared_table(name, file, column, log):
    X, samples = (pd.read_csv(SHARED / "data" / name / part, index_col=0) for part in (file, "samples.csv"))
    return np.log2(X.to_numpy(float)) if log else X.to_numpy(float), samples[column]


WORKLOADS = {
    "gaussian, simulated 42 x 780": lambda: simulated(42, 780, "gaussian"),
    "binomial, simulated 42 x 780": lambda: simulated(42, 780, "binomial"),
    "gaussian, leukaemia age, 123 x 12,625": lambda: leukaemia("age"),
    "binomial, leukaemia lineage, 128 x 12,625": lambda: leukaemia("lineage"),
    "binomial, leukaemia sex, 125 x 12,625": lambda: leukaemia("sex"),
    "binomial, the same with l1_ratio 0.1": lambda: leukaemia("sex"),
    "binomial, simulated 500 x 20,000": lambda: simulated(500, 20_000, "binomial"),
    "cox, leukaemia relapse, 88 x 12,625": lambda: leukaemia("relapse"),
    "multinomial, leukaemia lesion, 121 x 12,625": lambda: leukaemia("mol.biol"),
}
if SHARED.is_dir():
    WORKLOADS["multinomial, SRBCT 63 x 2,308"] = lambda: shared_table("srbct", "expression.csv.gz", "class", False)
    WORKLOADS["binomial, Crohn 975 x 48"] = lambda: shared_table("crohn", "x.csv", "diagnosis", True)


def read(folder, family):
    samples = pd.read_csv(f"{folder}/samples.csv")
    X = pd.DataFrame(np.fromfile(f"{folder}/X.f64").reshape(-1, len(samples)).T, copy=False).add_prefix("f")
    return X, samples[["duration", "event"] if family == "cox" else "y"], samples["fold"]


def ours(folder, family, l1_ratio):
    import warnings

    from sklearn.model_selection import PredefinedSplit

    from omicsig import StudyWarning, zerosum

    warnings.simplefilter("ignore", StudyWarning)
    X, y, fold = read(folder, family)
    tuned = {"gaussian": zerosum.ZeroSumRegressorCV, "cox": zerosum.ZeroSumCoxCV}.get(
        family, zerosum.ZeroSumClassifierCV
    )
    seconds, model = best_time(lambda: tuned(l1_ratio=l1_ratio, cv=PredefinedSplit(fold), n_jobs=1).fit(X, y))
    per_event = len(y) / y["event"].sum() if family == "cox" else 1  # as glmnet reports it
    return seconds, f"deviance {per_event * model.cv_results_['deviance'].min():.3f}"


def jobs(folder):
    from omicsig.validation import SubjectKFold

    for number, (name, load) in enumerate(WORKLOADS.items()):
        (X, y), place = load(), folder / str(number)
        samples = y.copy() if isinstance(y, pd.DataFrame) else y.to_frame("y")
        samples["fold"] = 0
        for fold, (_, test) in enumerate(SubjectKFold(10).split(None, y)):
            samples.iloc[test, -1] = fold
        place.mkdir()
        X.T.tofile(place / "X.f64")
        samples.to_csv(place / "samples.csv", index=False)
        settings = (place, name.partition(",")[0], 0.1 if "l1_ratio" in name else 1.0)
        yield Job(name, python(ours, *settings), {"R cv.glmnet": rscript("glmnet.R", *settings, needs=["glmnet"])})
