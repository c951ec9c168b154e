import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omicsig.survival import cox, kaplan_meier, logrank, time_dependent_auc


def test_curve_and_band_match_lifelines(visits, lifelines):
    ours = kaplan_meier(visits, "arm", level=0.9).table.query("survival > 0 and survival < 1")
    for arm, curve in ours.groupby("group"):
        rows = visits[visits["arm"] == arm]
        peer = lifelines.KaplanMeierFitter(alpha=0.1).fit(rows["duration"], rows["event"])
        assert_allclose(curve["survival"], peer.survival_function_at_times(curve["time"]))
        assert_allclose(curve[["low", "high"]], peer.confidence_interval_.loc[curve["time"]])
        counts = peer.event_table.loc[curve["time"], ["at_risk", "observed", "censored"]]
        assert_array_equal(curve[["n_risk", "n_event", "n_censored"]], counts)


def test_clustered_error_is_the_effect_of_each_subjects_weight(visits):
    curve = kaplan_meier(visits, subject="patient", cap=25).table
    duration, event = visits["duration"].to_numpy()[:, None], visits["event"].to_numpy()[:, None]
    times = curve["time"].to_numpy()

    def survival(weight):
        return np.cumprod(1 - (weight @ (event * (duration == times))) / (weight @ (duration >= times)))

    slopes = [survival(1 + 1e-20j * (visits["patient"] == p).to_numpy()).imag / 1e-20 for p in range(40)]
    assert_allclose(curve["se"], np.linalg.norm(slopes, axis=0), rtol=1e-10)


def test_copies_of_a_sample_add_no_evidence(visits):
    thrice = pd.concat([visits] * 3).rename_axis("subject").reset_index()
    assert_allclose(kaplan_meier(thrice).table["se"], kaplan_meier(visits).table["se"], rtol=1e-8)
    once, copied = (time_dependent_auc(table, "marker", [5, 10]) for table in (visits, thrice))
    assert_allclose(copied[["estimate", "low", "high"]], once[["estimate", "low", "high"]])


@pytest.mark.parametrize(
    ("event", "median"), [([1, 1, 1, 1], 3), ([1, 1, 0, 0], 5), ([1, 0, 0, 0], np.nan), ([0, 1, 1, 0], 4)]
)
def test_median(event, median):
    curve = kaplan_meier(pd.DataFrame({"duration": [1, 2, 4, 8], "event": event}))
    assert_array_equal(curve.medians["median"], median)


def test_numbers_at_risk_and_survival_at_chosen_times():
    table = pd.DataFrame({"duration": [2, 4, 4, 6, 1], "event": [1, 1, 0, 0, 1], "arm": list("aaaab")})
    at = kaplan_meier(table, "arm").at([0, 2, 3, 6, 7])
    assert at["n_risk"].tolist() == [4, 4, 3, 1, 0, 1, 0, 0, 0, 0]
    assert_allclose(at["survival"], [1, 0.75, 0.75, 0.5, np.nan, 1, 0, 0, 0, 0])


def test_an_event_on_the_day_of_the_cap_counts():
    curve = kaplan_meier(pd.DataFrame({"duration": [5, 10, 11], "event": 1}), cap=10).table
    assert curve[["time", "n_event", "n_censored"]].to_numpy().tolist() == [[5, 1, 0], [10, 1, 1]]


def test_groups_from_two_columns_and_a_group_without_events(visits):
    visits.loc[visits["arm"] == "a", "event"] = 0
    curves = kaplan_meier(visits, ["arm", "site"], subject="patient")
    assert curves.medians.index[:2].tolist() == ["arm=a, site=north", "arm=a, site=south"]
    assert curves.medians["n_samples"].tolist() == visits.groupby(["arm", "site"]).size().tolist()
    assert (curves.table.query("group == 'arm=a, site=north'")["survival"] == 1).all()


def test_logrank_matches_lifelines(visits, lifelines):
    peer = lifelines.statistics.multivariate_logrank_test(visits["duration"], visits["arm"], visits["event"])
    test = logrank(visits, "arm")
    assert_allclose([test.statistic, test.p_value], [peer.test_statistic, peer.p_value])


@pytest.mark.parametrize("subject", [None, "patient"])
def test_stratified_logrank_without_ties_is_the_cox_score_test(visits, subject):
    visits["duration"] += np.arange(120) / 1000
    test = logrank(visits, "arm", strata="site", subject=subject)
    score = cox(visits, "arm", strata="site", subject=subject).tests.loc["score"]
    assert_allclose([test.statistic, test.df, test.p_value], score[:3].astype(float))


def test_a_group_that_left_before_any_event_is_not_compared(visits):
    early = pd.DataFrame({"duration": [0.5], "event": 0, "arm": "0"})
    test = logrank(pd.concat([visits, early]), "arm")
    assert (test.df, test.statistic) == (2, pytest.approx(logrank(visits, "arm").statistic))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "marker"}, "use cox"),
        ({"by": "arm", "strata": "patient"}, "cannot be compared"),
        ({"by": []}, "by must"),
    ],
)
def test_groups_that_cannot_be_compared(visits, options, cause):
    with pytest.raises(ValueError, match=cause):
        logrank(visits, **options)


def test_time_dependent_auc_matches_a_weighted_look_at_every_pair(visits, lifelines):
    visits["marker"] = visits["marker"].round()
    duration, event, score = (visits[name].to_numpy() for name in ("duration", "event", "marker"))
    uncensored = lifelines.KaplanMeierFitter().fit(duration - 0.5 * event, 1 - event)
    for horizon, row in time_dependent_auc(visits, "marker", [3, 12]).iterrows():
        case = (duration <= horizon) & (event == 1)
        weights = 1 / uncensored.survival_function_at_times(duration[case] - 0.5).to_numpy()
        wins = (np.sign(score[case, None] - score[(duration >= horizon) & ~case]) + 1) / 2
        assert row["estimate"] == pytest.approx(np.average(wins.mean(axis=1), weights=weights))
        assert row["low"] < row["estimate"] < row["high"]


def test_no_auc_before_the_first_event_or_after_follow_up(visits):
    assert time_dependent_auc(visits, "marker", [0.5, 1e6])["estimate"].isna().all()


def test_a_group_of_one_subject_has_no_error(visits):
    visits["ids"] = pd.cut(visits["patient"], [-1, 0, 40])
    errors = kaplan_meier(visits, "ids", subject="patient").table.groupby("group", observed=True)["se"].count()
    assert errors.iloc[0] == 0 < errors.iloc[1]
