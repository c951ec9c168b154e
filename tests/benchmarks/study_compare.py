"""The best of 10 models, before and after correction, against what it achieves on new subjects. Simulated."""

import sys

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from omicsig import compare
from omicsig.datasets import simulate_study
from omicsig.stats import roc_auc


class Centroids(ClassifierMixin, BaseEstimator):
    """The difference of the class means in some of the columns: a real classifier that costs nothing to fit."""

    def __init__(self, columns=(0, None, 1)):
        self.columns = columns

    def fit(self, X, y):
        X, self.classes_ = np.asarray(X)[:, slice(*self.columns)], np.unique(y)
        first, second = (X[y == label].mean(axis=0) for label in self.classes_)
        self.direction_, self.middle_ = second - first, (first + second) / 2
        return self

    def decision_function(self, X):
        return (np.asarray(X)[:, slice(*self.columns)] - self.middle_) @ self.direction_

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


SEPARATE = {k: Centroids((k, None, 10)) for k in range(10)}
NESTED = {k: Centroids((0, 20 * (k + 1), 1)) for k in range(10)}
SETTINGS = [
    ("Noise, 60 subjects, unrelated models", SEPARATE, {"effect": 0}),
    ("Noise, 60 subjects, nested models", NESTED, {"effect": 0}),
    ("Noise, 30 subjects x 3 samples", SEPARATE, {"effect": 0, "n_subjects": 30, "samples_per_subject": 3}),
    ("Signal, 60 subjects, equally good models", SEPARATE, {"effect": 0.8, "n_markers": 20}),
]


def one_study(models, options, seed):
    comparison = compare(models, simulate_study(n_features=200, random_state=seed, **options), n_jobs=1)
    new = simulate_study(n_features=200, random_state=10**6, **options | {"n_subjects": 1000})
    score = comparison.results[comparison.best].model.decision_function(new.X)
    truth = roc_auc(new.y.to_numpy(), -score, positive="case").estimate
    differ = (comparison.differences["p_value"] < 0.05).mean()
    return comparison.table["estimate"].max(), comparison.corrected.estimate, truth, differ


if __name__ == "__main__":
    n_studies = int(sys.argv[1]) if len(sys.argv) > 1 else 150
    print("| Study | Best AUC | Corrected | On new subjects | Pairs with p < 0.05 |\n|---|---|---|---|---|")
    for name, models, options in SETTINGS:
        runs = np.array([one_study(models, options, seed) for seed in range(n_studies)])
        (best, corrected, truth, differ), error = runs.mean(axis=0), runs[:, 1].std() / n_studies**0.5
        print(f"| {name} | {best:.3f} | {corrected:.3f} ± {error:.3f} | {truth:.3f} | {differ:.1%} |", flush=True)
