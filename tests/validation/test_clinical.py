import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import brier_score_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from statsmodels.stats.proportion import confint_proportions_2indep

from omicsig import Signature, StudyWarning, evaluate, validate
from omicsig.datasets import simulate_study
from omicsig.validation import ThresholdClassifier, calibration, net_benefit, predictive_values, train

LOGISTIC = LogisticRegression(max_iter=500)


@pytest.fixture(scope="module")
def result():
    return evaluate(LOGISTIC, simulate_study(120, 10, effect=0.7), cv=5)


@pytest.mark.parametrize("positive", ["case", "control"])
@pytest.mark.parametrize("target", ["sensitivity", "specificity"])
def test_a_threshold_reaches_its_target_on_new_subjects_though_the_model_overfits(target, positive):
    cohort = simulate_study(2000, 150, random_state=99).with_samples(positive=positive)
    model, reached = ThresholdClassifier(RidgeClassifier(alpha=100), **{target: 0.9}), []
    for seed in range(5):
        fitted = train(model, simulate_study(160, 150, random_state=seed).with_samples(positive=positive))
        truth = (cohort.y == positive) == (target == "sensitivity")
        reached.append((fitted.predict(cohort.X) == cohort.y)[truth].mean())

    assert np.mean(reached) == pytest.approx(0.9, abs=0.04)


def test_the_threshold_is_set_on_folds_of_whole_subjects():
    data = simulate_study(60, 100, effect=0, samples_per_subject=3, subject_correlation=0.99)

    result = evaluate(ThresholdClassifier(KNeighborsClassifier(2), sensitivity=0.9), data, cv=3)

    assert result.metrics.at["sensitivity", "estimate"] > 0.85  # about 0.5 if a sample's twins set it


@pytest.mark.parametrize("inner", [RidgeClassifier(), RandomForestClassifier(10)])
@pytest.mark.parametrize("positive", ["case", "control"])
def test_a_signature_carries_the_threshold(inner, positive):
    model = train(ThresholdClassifier(inner, specificity=0.8), simulate_study(40, 5).with_samples(positive=positive))
    cohort = simulate_study(50, 5, random_state=1).with_samples(positive=positive)
    expected = validate(model, cohort).scores

    found = Signature(model).predict(cohort.X)

    assert_allclose(found["score"], expected["score"], atol=1e-9)
    assert found["predicted"].tolist() == expected["predicted"].tolist()
    assert (found["predicted"] == positive).tolist() == (found["score"] > 0).tolist()


def test_a_target_that_is_unclear_or_out_of_reach_is_named():
    data = simulate_study(20, 3)
    with pytest.raises(ValueError, match="either sensitivity or specificity"):
        train(ThresholdClassifier(GaussianNB(), sensitivity=90), data)
    with pytest.warns(StudyWarning, match="above 0.91 cannot be aimed for"):
        train(ThresholdClassifier(GaussianNB(), sensitivity=0.99), data)


def test_predictive_values_follow_bayes_rule(result):
    sensitivity, specificity = result.metrics["estimate"][["sensitivity", "specificity"]]

    table = predictive_values(result, [0.02, 0.5])

    assert table.at[0.02, "ppv"] == pytest.approx(0.02 * sensitivity / (0.02 * sensitivity + 0.98 * (1 - specificity)))
    assert_allclose(table.loc[0.5, ["ppv", "npv"]], result.metrics["estimate"][["ppv", "npv"]])


def test_the_ppvs_interval_is_close_to_the_score_interval_of_the_likelihood_ratio(result):
    cohort = validate(result, simulate_study(200, 10, effect=0.7, random_state=1))
    called = (cohort.scores["predicted"] == "case").groupby(cohort.data.y).sum()
    expected = confint_proportions_2indep(called["case"], 100, called["control"], 100, "score", "ratio")

    ends = predictive_values(cohort, 0.5).loc[0.5, ["ppv_low", "ppv_high"]]

    assert_allclose(ends / (1 - ends), expected, rtol=0.02)


def test_a_perfect_study_does_not_promise_a_perfect_screening_test():
    row = predictive_values(evaluate(GaussianNB(), simulate_study(40, 6, effect=8), cv=4), 0.01).iloc[0]

    assert row["ppv"] == row["ppv_high"] == 1
    assert 0.01 < row["ppv_low"] < 0.1


def test_calibration_matches_statsmodels(result):
    odds, is_case = result.scores["score"].to_numpy(), (result.data.y == "case").to_numpy(float)
    family = sm.families.Binomial()

    found = calibration(result, n_bands=4)

    assert found.slope == pytest.approx(sm.GLM(is_case, sm.add_constant(odds), family).fit().params[1])
    assert found.intercept == pytest.approx(sm.GLM(is_case, np.ones(120), family, offset=odds).fit().params[0])
    assert found.brier == pytest.approx(brier_score_loss(is_case, expit(odds)))
    assert_allclose(found.table["observed"], is_case[np.argsort(odds)].reshape(4, 30).mean(axis=1))


def test_net_benefit_is_its_definition_at_the_studys_prevalence(result):
    is_case = result.data.y == "case"
    treated = expit(result.scores["score"] + calibration(result).intercept) >= 0.2
    called = result.scores["predicted"] == "case"

    row = net_benefit(result, 0.5).loc[0.2]

    for column, acted_on in (("risk", treated), ("calls", called), ("treat_all", is_case | True)):
        assert row[column] == pytest.approx((acted_on & is_case).mean() - (acted_on & ~is_case).mean() / 4)


def test_a_score_that_is_no_probability_is_not_read_as_one():
    result = evaluate(RidgeClassifier(), simulate_study(30, 4), cv=3)

    assert net_benefit(result, 0.1)["risk"].isna().all()
    with pytest.raises(ValueError, match="not a probability"):
        calibration(result)
    with pytest.raises(ValueError, match="For 5%, pass 0.05"):
        predictive_values(result, 5)
    with pytest.raises(ValueError, match="two classes"):
        predictive_values(evaluate(Ridge(), simulate_study(30, 4, kind="regression"), cv=3), 0.1)
