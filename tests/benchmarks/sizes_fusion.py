"""The LS-SVM and kernel fusion beside scikit-learn and NumPy. The figure is the AUC on new samples."""

import numpy as np
import pandas as pd
from scipy.linalg import solve
from scipy.optimize import nnls
from scipy.stats import rankdata
from sklearn.compose import ColumnTransformer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sweep import SIZES, Call

from omicsig import Dataset
from omicsig.fusion import KernelFusionClassifier, KernelFusionClassifierCV, LSSVMClassifier, compare_views

GAMMAS = 10 ** np.arange(-3, 4.1, 0.5)


def classifier(model):
    return lambda study: lambda: study.auc(model.fit(study.X, study.y).decision_function(study.X_new))


def kernel_ridge(study):
    def call():
        model = KernelRidge(kernel="rbf", gamma=1 / study.X.var(axis=0).sum()).fit(study.X, 2 * study.y - 1)
        return study.auc(model.predict(study.X_new))

    return call


def halves(X):
    return np.array_split(X, 2, axis=1)


def in_two_views(study):
    """The training and the new samples as frames, with the first half of the features in one view."""
    names = pd.Index([f"{'ab'[2 * j >= len(study.names)]}:{name}" for j, name in enumerate(study.names)])
    return pd.DataFrame(study.X, study.samples.index, names, copy=False), pd.DataFrame(study.X_new, columns=names)


def fusion(model):
    def prepare(study):
        X, X_new = in_two_views(study)
        return lambda: study.auc(model.fit(X, study.y).decision_function(X_new))

    return prepare


def ridge_on_views(study):
    """The same model but for the view weights, which are equal."""
    middle, scaling = study.X.shape[1] // 2, make_pipeline(StandardScaler(), Normalizer(copy=False))
    views = ColumnTransformer([("a", scaling, slice(middle)), ("b", scaling, slice(middle, None))])
    return classifier(make_pipeline(views, RidgeClassifier(alpha=2, class_weight="balanced", copy_X=False)))(study)


def numpy_decisions(views, y, new_views, counts, gammas):
    """Counts x gammas x new samples. Features are ranked and scaled once, and all gammas share a decomposition."""
    n, targets, scaled, decisions = len(y), 2.0 * y - 1, [], []
    weights = n / (2 * np.bincount(y)[y])
    for X, new in zip(views, new_views, strict=True):
        Z = np.vstack([X, new]) - X.mean(axis=0)
        Z /= np.sqrt(np.einsum("ij,ij->j", Z[:n], Z[:n]))
        ranked = counts != [None]
        scaled.append(Z.take(np.argsort(-np.abs((y - y.mean()) @ rankdata(X, axis=0))), axis=1) if ranked else Z)
    for count in counts:
        kernels = np.array([Z[:, :count] @ Z[:, :count].T for Z in scaled])
        lengths = np.sqrt(kernels.diagonal(axis1=1, axis2=2))
        kernels /= lengths[:, None] * lengths[:, :, None]
        centred = kernels[:, :n, :n] - kernels[:, :n, :n].mean(axis=1, keepdims=True)
        centred = (centred - centred.mean(axis=2, keepdims=True)).reshape(len(views), -1)
        shares = nnls(centred @ centred.T, centred @ np.outer(targets, targets).ravel())[0]
        K, sides = np.tensordot(shares / shares.sum(), kernels, 1)[:, :n], np.c_[np.ones(n), targets]
        if len(gammas) == 1:
            solved = solve(K[:n] + np.diag(1 / (gammas[0] * weights)), sides, assume_a="pos")[None]
        else:
            values, vectors = np.linalg.eigh(K[:n] * np.sqrt(np.outer(weights, weights)))
            vectors *= np.sqrt(weights)[:, None]
            solved = vectors @ (vectors.T @ sides / (values + 1 / gammas[:, None])[:, :, None])
        intercepts = (solved[..., 0] @ targets / solved[..., 0].sum(axis=1))[:, None]
        decisions.append((solved[..., 1] - intercepts * solved[..., 0]) @ K[n:].T + intercepts)
    return np.array(decisions)


def numpy_tuned(views, y, new_views):
    counts, errors = [*(count for count in (10, 100, 1000) if 3 * count <= views[0].shape[1]), None], 0
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(y, y):
        decisions = numpy_decisions([X[train] for X in views], y[train], [X[test] for X in views], counts, GAMMAS)
        errors += np.square(decisions - (2 * y[test] - 1)).sum(axis=2)
    count, gamma = np.unravel_index(errors.argmin(), errors.shape)
    return numpy_decisions(views, y, new_views, [counts[count]], GAMMAS[[gamma]])[0, 0]


def numpy_fusion(study):
    return lambda: study.auc(numpy_decisions(halves(study.X), study.y, halves(study.X_new), [None], [1])[0, 0])


def numpy_search(study):
    return lambda: study.auc(numpy_tuned(halves(study.X), study.y, halves(study.X_new)))


def comparison(study):
    data = Dataset(in_two_views(study)[0], study.samples, target="y")
    return lambda: compare_views(data, cv=5).table.loc["all", "estimate"]


def numpy_comparison(study):
    def nested(views):
        aucs = []
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(study.y, study.y):
            scores = numpy_tuned([X[train] for X in views], study.y[train], [X[test] for X in views])
            aucs.append(roc_auc_score(study.y[test], scores))
        return np.mean(aucs)

    first, second = halves(study.X)
    return lambda: [nested(views) for views in ([first], [second], [first, second])][-1]


CALLS = [
    Call(
        "`LSSVMClassifier`",
        classifier(LSSVMClassifier()),
        {"Normalizer and RidgeClassifier": classifier(make_pipeline(Normalizer(), RidgeClassifier()))},
    ),
    Call(
        "`LSSVMClassifier`, linear",
        classifier(LSSVMClassifier(kernel="linear")),
        {"RidgeClassifier": classifier(RidgeClassifier())},
    ),
    Call("`LSSVMClassifier`, RBF", classifier(LSSVMClassifier(kernel="rbf")), {"KernelRidge": kernel_ridge}),
    Call(
        "`KernelFusionClassifier`, two views",
        fusion(KernelFusionClassifier()),
        {"NumPy": numpy_fusion, "scalers and RidgeClassifier": ridge_on_views},
    ),
    Call(
        "`KernelFusionClassifierCV`, two views",
        fusion(KernelFusionClassifierCV()),
        {"NumPy": numpy_search},
        sizes=(*SIZES[:3], SIZES[4]),
    ),
    Call(
        "`KernelFusionClassifierCV`, too many samples for kernels", fusion(KernelFusionClassifierCV()), sizes=SIZES[3:4]
    ),
    # At 50,000 samples it takes longer than the sweep allows.
    Call("`compare_views`, two views, 5 folds", comparison, {"NumPy": numpy_comparison}, sizes=(*SIZES[:3], SIZES[4])),
]
