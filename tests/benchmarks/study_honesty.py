"""Does `evaluate` tell the truth on simulated studies? Prints a Markdown table.

python tests/benchmarks/study_honesty.py [STUDIES]

The true figures of a study are those of its final model on 2,000 new subjects.
"""

import functools
import sys
import warnings

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import omicsig
from omicsig.datasets import simulate_study
from omicsig.validation import _permutations
from omicsig.zerosum import ZeroSumClassifierCV

# With 19 permutations the first that does as well settles that p > 0.05, so the rest can be spared.
_permutations.ENOUGH_AS_GOOD = 1
MODELS = {
    "zero-sum": ZeroSumClassifierCV(),
    "search": GridSearchCV(
        make_pipeline(SelectKBest(), StandardScaler(), LogisticRegression()), {"selectkbest__k": [5, 50]}, cv=3
    ),
    "ridge": RidgeClassifier(alpha=100),
}
DESIGNS = [  # model, subjects, samples of each, features, effect
    ("zero-sum", 40, 3, 2000, 0.0),
    ("zero-sum", 40, 3, 2000, 1.1),
    ("zero-sum", 60, 1, 500, 1.4),
    ("ridge", 36, 1, 100, 0.0),
    ("ridge", 100, 1, 100, 0.6),
    ("search", 40, 3, 2000, 0.0),
    ("search", 40, 3, 2000, 1.1),
]


@functools.cache
def population(n_features, effect):
    return simulate_study(2000, n_features, effect=effect, random_state=10**6)


def run_study(design, seed):
    model, n_subjects, each, n_features, effect = design
    data = simulate_study(n_subjects, n_features, effect=effect, samples_per_subject=each, random_state=seed)
    result = omicsig.evaluate(MODELS[model], data, permutations=0 if effect else 19, n_jobs=1, random_state=seed)
    return result, omicsig.validate(result.model, population(n_features, effect)).metrics["estimate"]


def table_row(design, studies):
    """`studies` holds the metrics, the p-value and the true figures of each."""
    model, n_subjects, each, n_features, effect = design
    estimate, true = np.mean([(metrics.loc["auc", "estimate"], truth["auc"]) for metrics, _, truth in studies], axis=0)
    covered = sum((metrics["low"] <= truth) & (truth <= metrics["high"]) for metrics, _, truth in studies) / len(
        studies
    )
    rejected = "" if effect else f"{np.mean([p_value <= 0.05 for _, p_value, _ in studies]):.1%}"
    coverage = " | ".join(f"{covered[name]:.1%}" for name in ("auc", "accuracy", "sensitivity"))
    return (
        f"| {model} | {n_subjects} x {each} | {n_features:,} | {true:.3f} | {estimate:.3f} | {rejected} | {coverage} |"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", omicsig.StudyWarning)
    print("| Model | Subjects | Features | True AUC | Estimate | p <= 0.05 | AUC covered | Accuracy | Sensitivity |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for design in DESIGNS:
        runs = (run_study(design, seed) for seed in range(int(sys.argv[1]) if sys.argv[1:] else 200))
        print(table_row(design, [(result.metrics, result.p_value, truth) for result, truth in runs]), flush=True)
