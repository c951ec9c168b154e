import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import StratifiedKFold

from omicsig import StudyWarning, evaluate
from omicsig.datasets import load_leukemia, simulate_study
from omicsig.zerosum import ZeroSumClassifier, ZeroSumClassifierCV, ZeroSumCoxCV, ZeroSumRegressor, zero_sum_path

DATA = simulate_study(60, 80, loading_sd=2)


def test_the_leukaemia_panel_holds_a_probe_of_abl1():
    result = evaluate(ZeroSumClassifierCV(), load_leukemia(), cv=5)
    assert result.metrics.loc["auc", "estimate"] > 0.85
    assert {"1635_at", "1636_g_at", "39730_at"} & set(result.panel.query("weight > 0 and frequency > 0.5").index)


def test_the_tuned_model_is_the_plain_one_at_its_alpha():
    tuned = ZeroSumClassifierCV(rule="1se").fit(DATA.X, DATA.y)
    assert tuned.alpha_ == tuned.alpha_1se_ > tuned.alpha_min_
    assert_allclose(ZeroSumClassifier(tuned.alpha_).fit(DATA.X, DATA.y).coef_, tuned.coef_, atol=1e-8)
    assert tuned.kkt_residual_ <= 1e-8


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize("size", [2, 5])
def test_a_limit_on_the_panel_picks_the_best_model_within_it(kind, size):
    data = simulate_study(60, 80, kind=kind, effect=1.5)
    free, limited = (ZeroSumClassifierCV(max_panel_size=limit).fit(data.X, data.y) for limit in (None, size))
    within = free.cv_results_["panel_size"] <= size
    assert limited.alpha_ == free.alphas_[within][free.cv_results_["deviance"][within].argmin()]
    assert 2 <= len(limited.panel_) <= size < len(free.panel_)
    assert 2 <= len(ZeroSumClassifier(max_panel_size=size).fit(data.X, data.y).panel_) <= size


def test_new_samples_need_only_the_panel_and_no_normalisation():
    model = ZeroSumClassifierCV().fit(DATA.X, DATA.y)
    assay = DATA.X[model.panel_.index[::-1]].add(np.arange(60) * 7.0, axis=0).assign(comment="text")
    assert_allclose(model.decision_function(assay), model.decision_function(DATA.X.to_numpy()), atol=1e-10)
    with pytest.raises(ValueError, match=f"lack 1 feature.*{model.panel_.index[0]}"):
        model.predict(assay.drop(columns=model.panel_.index[0]))
    with pytest.raises(ValueError, match="takes log intensities"):
        model.predict(2**DATA.X)


@pytest.mark.parametrize("cv", [5, StratifiedKFold(5)])
def test_repeated_samples_give_the_inner_folds_no_skill(cv):
    noise = simulate_study(30, 300, effect=0, samples_per_subject=3)
    with pytest.warns(StudyWarning, match="panel is empty"):
        model = ZeroSumClassifierCV(cv=cv, rule="1se").fit(noise.X, noise.y, groups=noise.groups)
    assert model.cv_results_["deviance"].min() > 1.2
    assert_allclose(model.predict_proba(noise.X), 0.5)
    without_subjects = ZeroSumClassifierCV().fit(noise.X, noise.y)
    assert without_subjects.cv_results_["deviance"].min() < 0.8


def test_covariates_are_free_and_do_not_count_in_the_panel():
    data = simulate_study(80, 30, kind="regression")
    age = np.random.default_rng(0).uniform(20, 900, 80)
    model = ZeroSumRegressor(covariates=["age"], max_panel_size=2).fit(data.X.assign(age=age), data.y + age / 100)
    assert model.panel_["covariate"].tolist() == [False, False, True]
    assert model.panel_["weight"]["age"] == pytest.approx(0.01, rel=0.1)
    assert model.coef_[:-1].sum() == pytest.approx(0, abs=1e-12)


def test_weights_count_as_copies():
    X, y, copies = DATA.X.to_numpy(), DATA.y.to_numpy(), np.where(DATA.y == "case", 3, 1)
    expected = ZeroSumClassifier(0.05).fit(X.repeat(copies, axis=0), y.repeat(copies)).coef_
    assert_allclose(ZeroSumClassifier(0.05).fit(X, y, copies).coef_, expected, atol=1e-8)
    assert_allclose(ZeroSumClassifier(0.05, class_weight={"case": 3}).fit(X, y).coef_, expected, atol=1e-8)


def test_survival_is_evaluated_by_concordance():
    result = evaluate(ZeroSumCoxCV(), simulate_study(80, 40, kind="survival"), cv=4, permutations=3)
    assert result.metrics.index.tolist() == ["concordance"]
    assert result.metrics.loc["concordance", "low"] > max(0.5, result.null.mean())


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, 2**DATA.X, "look unlogged"),
        ({}, DATA.X.replace(DATA.X.iloc[2, 1], np.nan), "NaN.*'F0002' of sample 'S0-0003.1'"),
        ({}, DATA.X.assign(F0002=-np.inf), "infinity.*log of zero"),
        ({}, DATA.X.assign(site="north"), "'site' holds text"),
        ({"max_panel_size": 1}, DATA.X, "pairs"),
        ({"l1_ratio": 0}, DATA.X, "l1_ratio"),
        ({"alphas": [0.1, 0]}, DATA.X, "above 0"),
        ({"covariates": ["age"]}, DATA.X, "with_clinical"),
        ({"rule": "best"}, DATA.X, "'min', '1se'"),
    ],
)
def test_bad_input_names_its_cause(options, X, message):
    with pytest.raises(ValueError, match=message):
        ZeroSumClassifierCV(**options).fit(X, DATA.y)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_glmnet_is_a_baseline_in_evaluate_and_an_oracle_without_the_constraint():
    glmnet = pytest.importorskip("glmnet")
    data = simulate_study(40, 30, samples_per_subject=2)
    result = evaluate(glmnet.LogitNet(n_lambda=20), data, cv=3)
    assert result.metrics.loc["auc", "estimate"] > 0.7
    assert (result.panel["weight"] * data.features["effect"]).sum() > 0
    values = simulate_study(40, 30, kind="regression")
    assert evaluate(glmnet.ElasticNet(n_lambda=20), values, cv=3).metrics.loc["r", "estimate"] > 0.7

    path = zero_sum_path(
        data.X, data.y, family="binomial", alphas=10, alpha_min_ratio=0.05, l1_ratio=0.7, zero_sum=False
    )
    peer = glmnet.LogitNet(alpha=0.7, lambda_path=path.alphas, standardize=False, n_splits=0, tol=1e-14).fit(
        data.X, data.y
    )
    assert_allclose(path.coef, peer.coef_path_[0].T, atol=1e-5)
