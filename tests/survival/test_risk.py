import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import chi2
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier

from omicsig import Dataset, StudyWarning, evaluate, validate
from omicsig.datasets import simulate_transplant_cohort
from omicsig.survival import cox, logrank, risk_analysis, time_dependent_auc


@pytest.fixture(scope="module")
def result():
    data = simulate_transplant_cohort(n_features=10, n_drifting=0, effect=2.5)
    return evaluate(LinearDiscriminantAnalysis(), data, n_jobs=1)


@pytest.fixture
def table(result):
    """The scores as a plain table, with every way of stating the follow-up."""
    table = result.data.samples.rename(columns={"patient": "subject"}).assign(score=result.scores["score"])
    day, end = ((table[name] - table["transplanted_at"]).dt.days for name in ("sampled_at", "ended_at"))
    onset = table["ended_at"].where(table["event"] == 1)
    last = table["ended_at"] + pd.to_timedelta(2000 * table["event"], unit="D")
    return table.assign(day=day, end=end, onset=onset, last=last).drop(columns="duration")


def test_only_samples_before_the_event_count_and_follow_up_is_capped(result):
    risk, samples = risk_analysis(result, cap=1095), result.data.samples
    days = (samples["ended_at"] - samples["sampled_at"]).dt.days[lambda days: days > 0]
    expected = pd.DataFrame({"duration": days.clip(upper=1095), "event": samples["event"][days.index] * (days <= 1095)})
    expected = expected.join(samples[["patient", "age"]]).join(result.scores)

    assert_allclose(risk.samples[["duration", "event", "score"]], expected[["duration", "event", "score"]])
    assert_allclose(risk.adjusted, cox(expected, ["score", "age"], subject="patient"))
    assert risk.logrank.statistic == pytest.approx(logrank(expected, "predicted", subject="patient").statistic)
    assert risk.curves.medians.index.tolist() == ["low", "high"]
    uncapped = expected.assign(duration=days, event=samples["event"])
    auc = time_dependent_auc(uncapped, "score", [365, 730, 1095], subject="patient")
    assert_allclose(risk.auc["estimate"], auc["estimate"])
    assert (risk.auc["low"] < auc["low"]).all()


def test_markers_are_found_and_rise_towards_the_event(result):
    risk = risk_analysis(result, cap=1095, horizons=[540, 180])
    assert (risk.tests["p_value"] < 0.01).all()
    assert risk.lead_time.index.tolist() == ["0 to 180", "180 to 540", "over 540", "no event"]
    assert risk.lead_time["n_samples"].sum() == len(risk.samples)
    assert risk.lead_time["auc"].iloc[0] > 0.95 > 0.65 > risk.lead_time["auc"].iloc[2]
    assert "out-of-fold" in repr(risk)
    assert "as fixed" in repr(risk.cox)


def test_fixed_scores_get_the_usual_p_value_and_out_of_fold_ones_twice_the_variance(table):
    fixed, crossed = (risk_analysis(table, threshold=0, out_of_fold=flag) for flag in (False, True))
    assert_allclose(fixed.tests["p_value"], [fixed.logrank.p_value, fixed.cox.tests.loc["score", "p_value"]])
    assert_allclose(crossed.p_value, chi2.sf(fixed.logrank.statistic / 2, 1))
    assert risk_analysis(table.assign(score=-table["score"]), threshold=0).p_value == 1


@pytest.mark.parametrize(
    "columns",
    [
        {"event_at": "onset", "ended_at": "last"},
        {"event_at": "onset", "ended_at": "ended_at"},
        {"sampled_at": "day", "ended_at": "end"},
        {"sampled_at": "day", "duration": "end"},
        {"sampled_at": "text"},
    ],
)
def test_every_way_to_state_follow_up_gives_the_same_samples(result, table, columns):
    table["text"] = table["sampled_at"].dt.strftime("%d.%m.%Y")
    before = table.copy()
    risk = risk_analysis(table, threshold=0, cap=1095, covariates="age", **columns)
    assert_frame_equal(risk.samples, risk_analysis(result, threshold=0, cap=1095).samples)
    assert any("at or after the event" in note for note in risk.notes)
    assert_frame_equal(table, before)


@pytest.mark.parametrize("role", ["duration", "ended_at"])
def test_follow_up_in_days_since_the_transplant_can_be_added_later(result, table, role):
    risk = risk_analysis(result, samples=table[["end"]], **{role: "end"})
    assert_frame_equal(risk.samples, risk_analysis(result).samples)


def test_a_sample_on_the_day_of_the_event_is_not_before_it(table):
    sample = table.index[table["event"] == 1][0]
    table.loc[sample, "sampled_at"] = table.loc[sample, "ended_at"]
    assert sample not in risk_analysis(table).samples.index


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"event": 0}, {}, "Samples .* dated after the end of their follow-up"),
        ({"last": lambda t: t["sampled_at"]}, {"event_at": "onset", "ended_at": "last"}, "events of samples"),
        ({"sampled_at": "03/04/2011"}, {}, "day/month or month/day"),
        ({"sampled_at": lambda t: t["sampled_at"].mask(t.index == "P01-01")}, {}, "'sampled_at' has no value.*P01-01"),
        ({"event": lambda t: t["event"] + 1}, {}, "1/2 is ambiguous"),
        ({"age": lambda t: t["age"].mask(t.index == "P01-01")}, {"covariates": "age"}, "'age' has no value.*P01-01"),
        ({"score": lambda t: t["score"].mask(t.index == "P01-01")}, {}, "'score' has no value.*P01-01"),
        ({"score": 1.0}, {}, "Every sample has the score 1"),
        ({"score": np.inf}, {}, "is infinite"),
        ({}, {"duration": "end"}, "started_at"),
        ({}, {"duration": "end", "ended_at": "end"}, "not both"),
        ({}, {"threshold": "best"}, "fixed before"),
        ({}, {"horizons": [0]}, "horizons must be positive"),
        ({}, {"cap": "3 years"}, "cap must be"),
    ],
)
def test_bad_input_is_named(table, change, options, cause):
    with pytest.raises(ValueError, match=cause):
        risk_analysis(table.assign(**change), **options)


def test_a_missing_covariate_costs_only_the_adjusted_model_a_sample(table):
    table["group"] = table["age"].mask(table.index == "P01-01")
    risk = risk_analysis(table, covariates="group", drop_missing=True)
    assert risk.adjusted.n_samples == risk.cox.n_samples - 1
    assert "'P01-01'" in repr(risk)


def test_one_group_still_gives_the_test_of_the_score(table):
    with pytest.warns(StudyWarning, match="All samples are 'low'"):
        risk = risk_analysis(table, threshold=1e9)
    assert np.isnan(risk.p_value)
    assert risk.tests.loc["score", "p_value"] < 0.01


def test_scores_fitted_on_the_same_patients_are_named(result):
    with pytest.raises(TypeError, match="fitted on the same patients"):
        risk_analysis(result.model)
    before_onset = result.data.subset(~result.data.labelled)
    with pytest.warns(StudyWarning, match="model was fitted on 30 subjects"):
        risk_analysis(validate(result.model, before_onset))


def test_several_classes_need_a_choice_of_score():
    data = simulate_transplant_cohort(20, 8, n_drifting=0, before_onset="soon")
    data = Dataset(data.X, data.samples, target="status", subject="patient", duration="duration", event="event")
    result = evaluate(DummyClassifier(strategy="stratified", random_state=0), data, cv=2, n_jobs=1)
    with pytest.raises(ValueError, match="score_BOS"):
        risk_analysis(result)
    high = risk_analysis(result, score="score_soon").samples["group"] == "high"
    assert (high == (result.scores["predicted"][high.index] == "soon")).all()


def test_repeated_samples_without_signal_are_rarely_significant(table):
    rng, patient = np.random.default_rng(0), pd.factorize(table["subject"])[0]
    samples = risk_analysis(table, cap=1095).samples
    tests = [
        logrank(samples.assign(group=pd.Series(rng.normal(size=60)[patient] > 0, table.index)), "group")
        for _ in range(200)
    ]
    assert np.mean([test.p_value < 0.05 for test in tests]) <= 0.08
    assert np.mean([chi2.sf(test.naive_statistic, 1) < 0.05 for test in tests]) > 0.2


def test_patients_that_the_folds_split_are_named(result):
    split = evaluate(LinearDiscriminantAnalysis(), result.data.with_samples(subject=None), cv=2, n_jobs=1)
    with pytest.raises(ValueError, match="fitted on the same patients.*'P01'"):
        risk_analysis(split, subject="patient")
