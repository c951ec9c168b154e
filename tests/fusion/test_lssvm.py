import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel

from omicsig.fusion import LSSVMClassifier


def study(n_classes=2):
    rng = np.random.default_rng(0)
    y = np.minimum(np.arange(24) % 4, n_classes - 1)
    return rng.normal(size=(24, 9)) + y[:, None], y


@pytest.mark.parametrize(
    ("name", "gamma", "class_weight"),
    [("g0.01", 0.01, None), ("g1", 1, None), ("g100", 100, None), ("g1_balanced", 1, "balanced")],
)
def test_matches_the_direct_solve_in_r(shared, breast, name, gamma, class_weight):
    expected = pd.read_csv(shared / "reference/fusion/lssvm_her2_luma.csv", index_col=0)
    intercepts = json.loads((shared / "reference/fusion/lssvm_intercepts.json").read_text())
    train = (expected["set"] == "train").to_numpy()
    views = [breast.views[view].loc[expected.index] for view in ("mrna", "mirna")]
    kernel = sum(cosine_similarity((X - X[train].mean()) / X[train].std()) for X in views)[:, train] / 2

    model = LSSVMClassifier(gamma=gamma, kernel="precomputed", class_weight=class_weight)
    model.fit(kernel[train], expected["y"][train])

    assert_allclose(model.dual_coef_[0], expected[f"alpha_{name}"][train], rtol=0, atol=1e-9)
    assert_allclose(model.intercept_, intercepts[name], rtol=0, atol=1e-9)
    assert_allclose(model.decision_function(kernel), expected[f"decision_{name}"], rtol=0, atol=1e-9)
    assert_allclose(model.loo_decision_function_, expected[f"loo_{name}"][train], rtol=0, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
def test_linear_kernel_is_ridge_regression_even_far_from_zero(n_classes, class_weight):
    X, y = study(n_classes)
    ridge = RidgeClassifier(alpha=4, class_weight=class_weight).fit(X, y)
    model = LSSVMClassifier(gamma=0.25, kernel="linear", class_weight=class_weight).fit(X + 1e6, y)
    assert_allclose(model.decision_function(X + 1e6), ridge.decision_function(X), atol=1e-8)
    assert_allclose(model.panel_.iloc[:, n_classes - 2 :].T, np.atleast_2d(ridge.coef_), atol=1e-8)


@pytest.mark.parametrize(
    ("settings", "kernel"),
    [
        ({"kernel": "cosine"}, cosine_similarity),
        ({"kernel": "rbf", "sigma": 3}, lambda X, Z: rbf_kernel(X, Z, gamma=1 / 9)),
        ({"kernel": "rbf"}, lambda X, Z: rbf_kernel(X, Z, gamma=1 / Z.var(axis=0).sum())),
    ],
)
def test_each_kernel_equals_its_precomputed_matrix(settings, kernel):
    X, y = study(3)
    X[[0, -1]] = 0
    expected = LSSVMClassifier(kernel="precomputed").fit(kernel(X[:18], X[:18]), y[:18])
    model = LSSVMClassifier(**settings).fit(X[:18], y[:18])
    assert_allclose(model.decision_function(X), expected.decision_function(kernel(X, X[:18])), atol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_leaving_out_subjects_equals_refitting(n_classes):
    X, y = study(n_classes)
    subjects = np.random.default_rng(1).integers(10, size=len(y))
    settings = {"gamma": 5, "class_weight": {0: 2}}
    left_out = LSSVMClassifier(**settings).fit(X, y, groups=subjects).loo_decision_function_
    for subject in np.unique(subjects):
        own = subjects == subject
        assert_allclose(left_out[own], LSSVMClassifier(**settings).fit(X[~own], y[~own]).decision_function(X[own]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gamma": 1e20, "kernel": "linear"}, "singular"),
        ({"gamma": 0}, "gamma must be a number above 0"),
        ({"kernel": "poly"}, "kernel must be one of"),
        ({"kernel": "precomputed"}, r"square and symmetric.*\(24, 9\)"),
        ({"class_weight": {"ill": 2}}, "names 'ill', but the classes are 0, 1"),
        ({"class_weight": {0: -1}}, "class 0 must be a number above 0"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        LSSVMClassifier(**settings).fit(*study())


def test_too_many_samples_are_refused():
    with pytest.raises(ValueError, match="at most 5,000 training samples"):
        LSSVMClassifier().fit(np.ones((5001, 2)), np.arange(5001) % 2)
