"""How optimistic the best cell of the fusion grid is on noise, and how the defaults do on breast tumours.

python tests/benchmarks/study_fusion.py [noise | breast]
"""

import sys

import numpy as np
import pandas as pd
from harness import SHARED
from sklearn.metrics import balanced_accuracy_score

from omicsig import Dataset, evaluate
from omicsig.datasets import simulate_multiomics
from omicsig.fusion import KernelFusionClassifierCV, daemen_settings
from omicsig.validation import SubjectKFold

N_STUDIES = 100


def noise():
    rows = []
    for seed in range(N_STUDIES):
        data, row = simulate_multiomics(effect=0, random_state=seed), {}
        for name, settings in (("The paper's grid", daemen_settings()), ("Defaults", {})):
            result = evaluate(KernelFusionClassifierCV(**settings), data, cv=SubjectKFold(5), n_jobs=1)
            for metric in ("accuracy", "balanced_accuracy"):
                row[name, "best cell", metric] = result.model.cv_results_[metric].max()
                row[name, "nested", metric] = result.metrics.loc[metric, "estimate"]
        rows.append(row)
    table = pd.DataFrame(rows)
    print("| Settings | Figure | Metric | Mean | Standard error | Highest |\n|---|---|---|--:|--:|--:|")
    for key, values in table.items():
        print(f"| {' | '.join(key)} | {values.mean():.3f} | {values.sem():.3f} | {values.max():.3f} |")


def breast():
    folder = SHARED / "data" / "breast_tcga"
    views = {name: pd.read_csv(folder / f"{name}.csv.gz", index_col=0) for name in ("mrna", "mirna", "protein")}
    data = Dataset(views, pd.read_csv(folder / "samples.csv", index_col=0), target="subtype")
    train, test = (data.subset(data.samples["set"] == part) for part in ("train", "test"))
    X, y = train.X, train.y
    folds = pd.read_csv(SHARED / "reference/fusion/breast_tcga_folds.csv", index_col=0).loc[X.index]
    variants = {
        "Defaults": {},
        "Equal view weights": {"view_weights": "equal"},
        "Early integration": {"integration": "early"},
        "Late integration": {"integration": "late"},
        "At most 60 features": {"max_panel_size": 60},
        **{f"{view} alone": {"views": [view]} for view in views},
    }
    print("| Model | Balanced error, cross-validated | Right of 70 test samples |\n|---|--:|--:|")
    for name, settings in variants.items():
        model, errors = KernelFusionClassifierCV(**settings), []
        for _, fold in folds.items():
            predicted = y.copy()
            for held in (fold == number for number in fold.unique()):
                predicted[held] = model.fit(X[~held], y[~held]).predict(X[held])
            errors.append(1 - balanced_accuracy_score(y, predicted))
        right = "" if name == "protein alone" else (model.fit(X, y).predict(test.X) == test.y).sum()
        print(f"| {name} | {np.mean(errors):.3f} | {right} |")


if __name__ == "__main__":
    for study in sys.argv[1:] or ["noise", "breast"]:
        {"noise": noise, "breast": breast}[study]()
