"""The forests beside ranger, and scikit-learn without permutation importances. The figure is the AUC on new samples.

Time is in step with the trees, so everyone grows 1,000 on up to 200 samples, 100 on 2,000, and 10 on 50,000.
"""

import numpy as np
from sizes_differential import log_rank_products
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sweep import Call, R

from omicsig.forest import BalancedForestClassifier, ForestPanelClassifier


def n_trees(study):
    return {2_000: 100, 50_000: 10}.get(len(study.X), 1000)


def fitting(forest, **settings):
    def prepare(study):
        model = forest(n_estimators=n_trees(study), **settings)
        return lambda: study.auc(model.fit(study.X, study.y).predict_proba(study.X_new)[:, 1])

    return prepare


def scoring(forest):
    """Score the whole table with 500 trees that were grown on up to 200 of its samples and 500 of its features."""

    def prepare(study):
        X = np.ascontiguousarray(study.X[:, :500])
        model = forest(n_estimators=500, random_state=0).fit(X[:200], study.y[:200])
        return lambda: float(model.predict_proba(X)[:, 1].mean())

    return prepare


def panel_by_hand(study):
    def call():
        up, down = np.argsort(log_rank_products(study.X, study.y))
        best = 0, None, None
        for depth in range(1, len(up)):
            panel = np.union1d(up[:depth], down[:depth])
            forest = RandomForestClassifier(n_trees(study), oob_score=True, random_state=0)
            auc = roc_auc_score(study.y, forest.fit(study.X[:, panel], study.y).oob_decision_function_[:, 1])
            if auc <= best[0]:
                break
            best = auc, panel, forest
        return study.auc(best[2].predict_proba(study.X_new[:, best[1]])[:, 1])

    return call


RANGER = R(
    "ranger",
    "fit <- ranger(x = X, y = factor(y), num.trees = trees, replace = FALSE, num.threads = 1, verbose = FALSE,"
    "sample.fraction = rep(0.9 * min(table(y)) / n, 2), probability = TRUE, min.node.size = 1,"
    "importance = 'permutation'); auc(predict(fit, X_new, num.threads = 1)$predictions[, '1'])",
    "X <- t(X); X_new <- t(X_new); trees <- if (n == 2000) 100 else if (n == 50000) 10 else 1000",
)
CALLS = [
    Call(
        "`BalancedForestClassifier`",
        fitting(BalancedForestClassifier),
        {"scikit-learn": fitting(RandomForestClassifier, class_weight="balanced", random_state=0), "ranger": RANGER},
    ),
    Call(
        "`BalancedForestClassifier.predict_proba`, on 500 of the features",
        scoring(BalancedForestClassifier),
        {"scikit-learn": scoring(RandomForestClassifier)},
    ),
    Call(
        "`ForestPanelClassifier`",
        fitting(ForestPanelClassifier),
        {"SciPy and scikit-learn": panel_by_hand},
    ),
]
