"""The engine beside scikit-learn's own tools. Subjects have two samples each."""

import numpy as np
from sklearn import metrics, model_selection
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sweep import BY_SAMPLES, Call

from omicsig import Dataset, evaluate, validate
from omicsig.differential import DifferentialSelector
from omicsig.validation import LeaveOneBatchOut, LeaveOneSubjectOut, SubjectKFold, inner_splits, train
from omicsig.zerosum import ZeroSumClassifier

SCORING = ["roc_auc", "average_precision", "accuracy", "balanced_accuracy", "recall", "precision", "f1"]


def subjects(study):
    return np.argsort(np.argsort(study.y, kind="stable")) // 2


def dataset(study):
    return Dataset(study.frame, study.samples.assign(subject=subjects(study)), target="y", subject="subject")


def our_model():
    return make_pipeline(DifferentialSelector(20), ZeroSumClassifier())


def their_model():
    return make_pipeline(SelectKBest(k=20), LogisticRegression(l1_ratio=1, solver="liblinear"))


def splitting(split):
    """`split` takes the labels, subjects and batches. The figure is the largest share of cases in a test fold."""

    def prepare(study):
        groups = subjects(study)
        return lambda: max(study.y[test].mean() for _, test in split(study.y, groups, groups % 4))

    return prepare


def by_subject(splitter):
    return splitting(lambda y, groups, batches: splitter.split(y, y, groups))


def evaluating(permutations):
    def prepare(study):
        data = dataset(study)
        settings = {"cv": 5, "permutations": permutations, "early_stop": False}
        return lambda: evaluate(our_model(), data, **settings).metrics.loc["auc", "estimate"]

    return prepare


def cross_validating(study):
    settings = {"groups": subjects(study), "cv": model_selection.GroupKFold(), "scoring": SCORING}

    def call():
        their_model().fit(study.X, study.y)
        return model_selection.cross_validate(their_model(), study.X, study.y, **settings)["test_roc_auc"].mean()

    return call


def permuting(study):
    settings = {"cv": 5, "scoring": "roc_auc", "n_permutations": 19}
    return lambda: model_selection.permutation_test_score(their_model(), study.X, study.y, **settings)[0]


def training(study):
    data = dataset(study)
    return lambda: study.auc(train(our_model(), data).decision_function(study.frame_new))


def fitting(study):
    return lambda: study.auc(their_model().fit(study.frame, study.y).decision_function(study.frame_new))


def trained(study):
    return train(our_model(), Dataset(study.frame_new, study.samples_new, target="y"))


def validating(study):
    model, data = trained(study), dataset(study)
    return lambda: validate(model, data, permutations=200).metrics.loc["auc", "estimate"]


def validating_by_hand(study):
    model, rng = their_model().fit(study.X_new, study.y_new), np.random.default_rng(0)

    def call():
        score = model.decision_function(study.X)
        for _ in range(200):
            metrics.roc_auc_score(rng.permutation(study.y), score)
        return metrics.roc_auc_score(study.y, score)

    return call


CALLS = [
    Call(
        "`SubjectKFold`",
        by_subject(SubjectKFold()),
        {"scikit-learn": by_subject(model_selection.StratifiedGroupKFold())},
        **BY_SAMPLES,
    ),
    Call(
        "`inner_splits`",
        splitting(lambda y, groups, batches: inner_splits(y, groups)),
        {"scikit-learn": by_subject(model_selection.StratifiedGroupKFold())},
        **BY_SAMPLES,
    ),
    Call(
        "`LeaveOneSubjectOut`",
        by_subject(LeaveOneSubjectOut()),
        {"scikit-learn": by_subject(model_selection.LeaveOneGroupOut())},
        **BY_SAMPLES,
    ),
    Call(
        "`LeaveOneBatchOut`",
        splitting(lambda y, groups, batches: LeaveOneBatchOut().split(y, y, groups, batches=batches)),
        {"scikit-learn": splitting(lambda y, groups, batches: model_selection.LeaveOneGroupOut().split(y, y, batches))},
        **BY_SAMPLES,
    ),
    Call("`train`, a filter and a lasso", training, {"scikit-learn": fitting}),
    Call("`evaluate`, 5 folds, a filter and a lasso", evaluating(0), {"scikit-learn": cross_validating}),
    Call("The same with 19 permutations", evaluating(19), {"scikit-learn": permuting}),
    Call("`validate` with 200 permutations", validating, {"scikit-learn": validating_by_hand}),
]
