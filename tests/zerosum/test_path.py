import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import ElasticNet
from sklearn.model_selection import PredefinedSplit
from zerosum.optimality import objective_and_kkt

from omicsig.zerosum import ZeroSumClassifierCV, ZeroSumCoxCV, ZeroSumRegressorCV, zero_sum_path

FAMILIES = ["gaussian", "binomial", "multinomial", "cox"]
SEEDS = range(6)
VARIANTS = ["alpha05", "weights", "penalty_factor", "covariate", "standardize_raw", "standardize_clr"]
REFERENCE_CASES = [
    *FAMILIES,
    *(f"gaussian_{name}" for name in VARIANTS),
    "binomial_alpha05",
    "cox_ties",
    "scd14",
    "soil_ph",
    "crohn",
]


def reference_problem(shared, name, case):
    x, samples = (pd.read_csv(shared / "data" / case["data"] / file, index_col=0) for file in ("x.csv", "samples.csv"))
    X = np.log2({"scd14": x + 1, "soil_ph": x.replace(0, 0.5)}.get(name, x).to_numpy(float))
    if case["family"] == "cox":
        y = np.column_stack(
            [np.ceil(samples["time"] / 10) if name == "cox_ties" else samples["time"], samples["status"]]
        )
    elif name == "crohn":
        y = (samples["diagnosis"] == "CD").to_numpy(int)
    else:
        column = {"gaussian": "y", "binomial": "binary", "multinomial": "multi"}[case["family"]]
        y = samples[{"scd14": "sCD14", "soil_ph": "ph"}.get(name, column)].to_numpy()
    v, options = np.ones(X.shape[1]), {}
    if name.endswith("penalty_factor"):
        v = options["penalty_factor"] = np.resize([1, 2, 0.5], X.shape[1])
    elif name.endswith("covariate"):
        v[0], options["covariates"] = 0, [0]
    elif name.endswith("raw"):
        v, options["standardize"] = X.std(axis=0), "raw"
    elif name.endswith("clr"):
        v, options["standardize"] = (X - X.mean(axis=1, keepdims=True)).std(axis=0), True
    return X, y, samples, v, options


@pytest.mark.parametrize("name", REFERENCE_CASES)
def test_the_certified_optimum_is_reached(shared, name):
    case = json.loads((shared / "reference/zerosum/optimum.json").read_text())[name]
    X, y, samples, v, options = reference_problem(shared, name, case)
    family, w = case["family"], samples["weight"].to_numpy() if name.endswith("weights") else None
    tuned = {"gaussian": ZeroSumRegressorCV, "cox": ZeroSumCoxCV}.get(family, ZeroSumClassifierCV)
    model = tuned(alphas=20, l1_ratio=case["alpha"], cv=PredefinedSplit(samples["fold"]), **options).fit(X, y, w)
    path = zero_sum_path(X, y, family=family, l1_ratio=case["alpha"], alphas=case["lambda"], sample_weight=w, **options)

    assert_allclose(model.alphas_, case["lambda"], rtol=1e-10)
    solutions = zip(path.alphas, path.intercept, path.coef, strict=True)
    objective, kkt = np.transpose(
        [objective_and_kkt(X, y, family, *fit, case["alpha"], w, v, v > 0) for fit in solutions]
    )
    assert_allclose(objective, case["objective"], rtol=1e-9)
    assert kkt.max() <= 1e-8
    if family == "multinomial":
        ours, theirs = (
            np.asarray(b) @ X.T + np.asarray(a)[..., None]
            for a, b in ((path.intercept, path.coef), (case["intercept"], case["coef"]))
        )
        assert_allclose(softmax(ours, axis=1), softmax(theirs, axis=1), atol=1e-6)
    else:
        assert_allclose(path.coef, case["coef"], rtol=0, atol=1e-6 * np.abs(case["coef"]).max())
    assert_allclose(model.deviance_path_.T, case["fold_loss"], rtol=1e-5)
    assert_allclose(
        [model.cv_results_["deviance"], model.cv_results_["standard_error"]], [case["cvm"], case["cvsd"]], rtol=1e-5
    )
    assert [model.alpha_min_, model.alpha_1se_] == model.alphas_[[case["index_min"], case["index_1se"]]].tolist()


def random_problem(seed, family, trouble):
    rng = np.random.default_rng(seed)
    n, p = {"wide": (15, 400), "tall": (200, 8)}.get(trouble, (rng.integers(12, 60), rng.integers(3, 80)))
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) * rng.normal(size=p)
    signal = X[:, 0] - X[:, 1] + (trouble != "separable") * rng.normal(size=n)
    if trouble == "duplicates":
        X = np.hstack([X, X[:, :3], X[:, :1] + 2, np.ones((n, 2))])
    elif trouble == "scales":
        X *= 10 ** rng.uniform(-3, 3, p)
    elif trouble == "ties":
        X, signal = X.round(), signal.round()
    rank = np.argsort(np.argsort(signal))
    time = np.exp(-signal / 2) if trouble != "ties" else 3.0 - rank * 3 // n
    y = {"gaussian": signal, "binomial": rank * 2 // n, "multinomial": rank * 3 // n}
    return X + 10, y.get(family, np.column_stack([time, rank % 4 > 0])), rng


@pytest.mark.parametrize("trouble", ["none", "duplicates", "separable", "ties", "wide", "tall", "scales"])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_solution_is_optimal(family, trouble):
    for seed in SEEDS:
        X, y, rng = random_problem(seed, family, trouble)
        l1_ratio, zero_sum = [1.0, 0.5, 1.0, 0.05, 0.99][seed % 5], seed % 6 != 5
        w = rng.uniform(0.2, 2, len(X)) if seed % 2 else None
        v = rng.choice([0.5, 1, 2], X.shape[1]) if seed % 3 == 2 else np.ones(X.shape[1])
        covariates = [2] if seed % 4 == 3 and trouble not in ("wide", "separable") and len(X) > 30 else []
        v[covariates] = 0
        options = {"sample_weight": w, "penalty_factor": v, "covariates": covariates, "zero_sum": zero_sum}
        path = zero_sum_path(X, y, family=family, l1_ratio=l1_ratio, alphas=[25, 4][seed % 2], **options)
        assert path.panel_sizes(v > 0)[0] == 0 < path.panel_sizes(v > 0)[1]
        for fit in zip(path.alphas, path.intercept, path.coef, strict=True):
            assert objective_and_kkt(X, y, family, *fit, l1_ratio, w, v, (v > 0) & zero_sum)[1] <= 1e-8


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_constant_added_to_each_sample_changes_nothing(family, standardize):
    X, y, rng = random_problem(0, family, "none")
    loaded = X + rng.normal(0, 100, (len(X), 1))
    one, other = (zero_sum_path(table, y, family=family, alphas=10, standardize=standardize) for table in (X, loaded))
    assert_allclose(one.alphas, other.alphas, rtol=1e-10)
    assert_allclose(
        one.coef @ X.T + one.intercept[..., None], other.coef @ loaded.T + other.intercept[..., None], atol=1e-6
    )


def test_two_features_give_the_soft_thresholded_log_ratio():
    X, y, _ = random_problem(0, "gaussian", "tall")
    ratio = X[:, 0] - X[:, 1]
    weight = (np.cov(ratio, y, ddof=0)[0, 1] - 2 * 0.1) / ratio.var()
    assert_allclose(zero_sum_path(X[:, :2], y, alphas=[0.1]).coef[0], [weight, -weight])


def test_without_the_constraint_it_is_scikit_learns_elastic_net():
    X, y, _ = random_problem(1, "gaussian", "none")
    path, peer = (
        zero_sum_path(X, y, l1_ratio=0.6, alphas=[0.1], zero_sum=False),
        ElasticNet(0.1, l1_ratio=0.6, tol=1e-13, max_iter=10**5).fit(X, y),
    )
    assert_allclose([*path.coef[0], *path.intercept], [*peer.coef_, peer.intercept_], atol=1e-7)


@pytest.mark.parametrize(
    ("X", "y"), [([[1, 2], [3, 5], [4, 1]], [7, 7, 7]), ([[1], [2], [4]], [6, 7, 8]), ([[1, 1]] * 3, [6, 7, 8])]
)
def test_nothing_to_fit_gives_the_mean(X, y):
    path = zero_sum_path(X, y, alphas=3)
    assert not path.coef.any()
    assert_allclose(path.intercept, 7)
