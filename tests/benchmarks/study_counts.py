"""The figures of docs/swarm.md and docs/study-design.md.

python tests/benchmarks/study_counts.py platelets|age
"""

import sys

import numpy as np
import pandas as pd
from bench_counts import platelets
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from omicsig import validate
from omicsig.datasets import simulate_counts
from omicsig.preprocessing import RUV, CountFilter, TMMNormalizer
from omicsig.swarm import SwarmSVMClassifier
from omicsig.validation import match_controls, split_cohorts, train


def auc(result):
    return result.metrics.loc["auc", "estimate"]


def shuffled(data, seed):
    return data.with_samples(data.y.sample(frac=1, random_state=seed).set_axis(data.y.index).to_frame())


def on_platelets(n_splits=20):
    data, swarm = platelets(), SwarmSVMClassifier(n_jobs=1)
    models = {
        "SVM on all genes": make_pipeline(CountFilter(), TMMNormalizer(), SVC()),
        "SVM on all genes, standardised": make_pipeline(CountFilter(), TMMNormalizer(), StandardScaler(), SVC()),
        "Swarm, defaults": swarm,
        "Swarm, one evaluation cohort": SwarmSVMClassifier(evaluation=("cohort", "evaluation"), n_jobs=1),
    }
    for split in range(n_splits):
        cohorts = split_cohorts(data, random_state=split)
        fits = [(name, model, cohorts.development) for name, model in models.items()]
        fits += [("Swarm, shuffled labels", swarm, shuffled(cohorts.development, 2 * split + k)) for k in (0, 1)]
        for name, model, training in fits:
            result = validate(train(model, training, random_state=split), cohorts.validation)
            figures = {"Validation AUC": auc(result), "Accuracy": result.metrics.loc["accuracy", "estimate"]}
            inner = getattr(result.model, "best_score_", np.nan)
            yield {"Model": name, **figures, "Best inner AUC": inner, "Genes": len(result.panel)}


def with_age(n_studies=10):
    def svm(*correction):
        return make_pipeline(*correction, TMMNormalizer(), SelectKBest(k=100), StandardScaler(), SVC())

    for effect in (0, 0.3):
        for seed in range(n_studies):
            training, alike, balanced = (
                simulate_counts(200, 1000, effect=effect, age_gap=gap, random_state=seed, cohort=cohort)
                for cohort, gap in enumerate((15, 15, 0))
            )
            matched = match_controls(training, "age").data
            fits = {
                "nothing": (svm(), training),
                "RUV, the paper's rule": (svm(RUV(["age"], remove="class_free")), training),
                "RUV": (svm(RUV(["age"])), training),
                "matching": (svm(), matched),
                "matching and RUV": (svm(RUV(["age"])), matched),
                "swarm": (SwarmSVMClassifier(20, 3, n_jobs=1), training),
                "swarm with age as confounder": (SwarmSVMClassifier(20, 3, confounders=["age"], n_jobs=1), training),
            }
            for name, (model, data) in fits.items():
                result = validate(fitted := train(model, data), balanced)
                yield {
                    "Model": f"{'A' if effect else 'No'} disease signal: {name}",
                    "AUC, cases older": auc(validate(fitted, alike)),
                    "AUC, ages equal": auc(result),
                    "r of score with age": result.scores["score"].corr(balanced.samples["age"]),
                    "Subjects": len(data),
                }


def mean_and_error(values):
    if values.isna().all():
        return ""
    return f"{values.mean():,.0f}" if values.mean() > 1 else f"{values.mean():.3f} ± {values.sem():.3f}"


if __name__ == "__main__":
    runs = pd.DataFrame({"platelets": on_platelets, "age": with_age}[sys.argv[1]]())
    table = runs.groupby("Model", sort=False).agg(mean_and_error).reset_index()
    for row in (table.columns, ["---"] * table.shape[1], *table.to_numpy()):
        print(f"| {' | '.join(row)} |")
