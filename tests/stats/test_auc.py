import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest, false_discovery_control
from sklearn.metrics import average_precision_score, roc_auc_score

from omicsig import StudyWarning, stats
from omicsig.stats._roc import average_precision

EXACT = {"rtol": 0, "atol": 1e-10}


@pytest.fixture
def asah(shared):
    table = pd.read_csv(shared / "data/asah/samples.csv")
    return table.assign(poor=table["outcome"] == "Poor"), json.loads(
        (shared / "reference/roc/asah_proc.json").read_text()
    )


@pytest.mark.parametrize("marker", ["s100b", "ndka", "wfns"])
def test_one_marker_matches_proc(shared, asah, marker):
    table, expected = asah[0], asah[1]["single"][marker]
    y, score = table["poor"], table[marker]
    auc = stats.roc_auc(table["outcome"], score, positive="Poor")
    assert_allclose(
        [auc.estimate, auc.variance, auc.low, auc.high],
        [expected["auc"], expected["variance"], *expected["ci95"]],
        **EXACT,
    )
    assert_allclose(stats.partial_auc(y, score), expected["partial_auc_specificity_90_100"], **EXACT)
    assert_allclose(stats.partial_auc(y, score, standardize=True), expected["partial_auc_mcclish"], **EXACT)
    assert vars(stats.youden_point(y, score)) == pytest.approx(expected["youden"], abs=1e-10)
    curves = pd.read_csv(shared / "reference/roc/asah_curves.csv", index_col="marker")
    assert_allclose(stats.roc_curve(y, score), curves.loc[marker], **EXACT)


def test_comparisons_match_proc(asah):
    table, expected = asah
    for case in expected["paired"]:
        test = stats.paired_auc_test(table["poor"], table[case["a"]], table[case["b"]])
        assert_allclose(
            [test.statistic, test.p_value, test.low, test.high], [case["z"], case["p"], *case["ci95"]], **EXACT
        )
    men, women = (table[table["gender"] == gender] for gender in ("Male", "Female"))
    test = stats.unpaired_auc_test(men["poor"], men["s100b"], women["poor"], women["s100b"])
    assert_allclose(
        [test.statistic, test.df, test.p_value], list(expected["unpaired_s100b_male_female"].values()), **EXACT
    )


@pytest.mark.parametrize("seed", range(5))
def test_tied_scores_agree_with_counting_every_pair(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(40) < 15
    score = rng.integers(0, 6, 40) + y
    wins = (np.sign(score[y, None] - score[~y]) + 1) / 2
    auc = stats.roc_auc(y, score)
    assert auc.estimate == pytest.approx(wins.mean())
    assert auc.variance == pytest.approx(wins.mean(1).var(ddof=1) / 15 + wins.mean(0).var(ddof=1) / 25)
    assert stats.partial_auc(y, score, (0, 1)) == pytest.approx(roc_auc_score(y, score))
    assert stats.partial_auc(y, score, (0.7, 1), standardize=True) == pytest.approx(
        roc_auc_score(y, score, max_fpr=0.3)
    )
    assert average_precision(y, score) == pytest.approx(average_precision_score(y, score))
    point = stats.sensitivity_at_specificity(y, score, 0.8)
    best = max((score[y] > cut).mean() for cut in range(-1, 8) if (score[~y] <= cut).mean() >= 0.8)
    assert point.sensitivity == (score[y] > point.threshold).mean() == best


def test_copies_of_a_subjects_sample_add_no_certainty():
    rng = np.random.default_rng(0)
    y, score = np.arange(30) % 2, rng.normal(size=30)
    thrice = stats.roc_auc(np.tile(y, 3), np.tile(score, 3), groups=np.tile(np.arange(30), 3))
    assert vars(thrice) == pytest.approx(vars(stats.roc_auc(y, score)))


def test_direction_comes_from_the_named_class_and_series_match_by_index():
    y, score = pd.Series(list("ababab")), pd.Series([6.0, 1, 5, 4, 3, 2])
    assert stats.roc_auc(y, score[::-1], positive="b").estimate == pytest.approx(1 / 9)
    assert stats.paired_auc_test(y, score, -score, positive="a", alternative="greater").p_value < 0.05
    assert stats.paired_auc_test(y, score, score, positive="a").p_value == 1


def test_a_perfect_score_does_not_claim_certainty():
    with pytest.warns(StudyWarning, match="variance is 0"):
        auc = stats.roc_auc([0] * 10 + [1] * 5, range(15))
    assert (auc.estimate, auc.low, auc.high) == pytest.approx((1, binomtest(5, 5).proportion_ci().low, 1))


@pytest.mark.parametrize(
    ("y", "score", "message"),
    [
        ("aab", [1, 2, 3], "positive="),
        ("aaa", [1, 2, 3], "one class"),
        ("aab", [1, 2], "shapes"),
        ("aab", [1, np.nan, 3], "NaN"),
    ],
)
def test_bad_input_is_named(y, score, message):
    with pytest.raises(ValueError, match=message):
        stats.roc_auc(list(y), score)


def test_wilson_and_q_values_agree_with_scipy():
    assert stats.wilson_interval(7 / 20, 20) == pytest.approx(binomtest(7, 20).proportion_ci(method="wilson"))
    p = np.random.default_rng(0).random(50) ** 3
    assert_allclose(stats.q_values(p), false_discovery_control(p))
