from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from omicsig import Signature, evaluate, validate
from omicsig.datasets import simulate_study
from omicsig.zerosum import ThreeZoneClassifier
from omicsig.zerosum._cuts import cuts_for_error, fewest_errors

LABELS = ("GCB", "neither", "ABC")


def lymphomas(seed):
    data = simulate_study(60, 40, kind="regression", random_state=seed)
    subtype = np.array(LABELS)[np.digitize(data.y, [-0.4, 0.4])]
    return data.with_samples(pd.DataFrame({"subtype": subtype}, index=data.X.index), target="subtype")


@pytest.mark.parametrize("seed", range(20))
def test_the_cuts_are_the_best_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    zone = rng.integers(0, 3, 14)
    score = zone + rng.integers(-2, 3, 14).astype(float)

    def calls(cuts):
        return (score >= cuts[0]).astype(int) + (score > cuts[1])

    def demerit(cuts):
        return (calls(cuts) != zone).sum(), (abs(calls(cuts) - zone) == 2).sum(), (calls(cuts) == 1).sum(), cuts

    best = min(combinations_with_replacement(np.arange(-2.5, 5), 2), key=demerit)
    assert calls(fewest_errors(score, zone)).tolist() == calls(best).tolist()


def test_a_target_error_leaves_that_share_beyond_each_cut():
    low, high = np.arange(1.0, 40), np.arange(21.0, 60)
    zone = np.repeat([0, 2], 39)
    assert cuts_for_error(np.append(low, high), zone, 0.1) == (24, 36)
    assert cuts_for_error(np.append(low, high + 100), zone, 0.1) == (80, 80)


def test_thresholds_come_from_out_of_fold_scores():
    data = lymphomas(0)
    model = ThreeZoneClassifier(Ridge(), reference="outcome", cv=KFold(4)).fit(
        data.X, data.y, samples=data.samples[::-1]
    )
    held_out = cross_val_predict(Ridge(), data.X, data.samples["outcome"], cv=KFold(4))
    assert model.labels_ == LABELS
    assert model.thresholds_ == pytest.approx(fewest_errors(held_out, data.y.map(LABELS.index).to_numpy()))


def test_evaluate_reports_the_kinds_of_error_and_permutes_the_reference():
    data = lymphomas(0)
    result = evaluate(ThreeZoneClassifier(reference="outcome"), data, cv=4, permutations=5)
    apart = (result.scores["predicted"].map(LABELS.index) - data.y.map(LABELS.index)).abs()
    expected = [(apart == 2).mean(), (apart == 1).mean(), (result.scores["predicted"] == "neither").mean()]
    assert_allclose(result.metrics["estimate"][["major_errors", "minor_errors", "unclassified"]], expected)
    assert result.metrics.loc["r", "low"] > 0.7 > 0.4 > result.null.max()
    new = lymphomas(1)
    assert_frame_equal(validate(result.model, new).scores, Signature(result.model).predict(new.X[result.panel.index]))


@pytest.mark.parametrize("positive", ["case", "control"])
def test_two_labels_keep_the_target_error_on_new_subjects(positive):
    data, new = (simulate_study(n, 10, effect=0.6, random_state=n).with_samples(positive=positive) for n in (200, 2000))
    result = evaluate(ThreeZoneClassifier(LinearDiscriminantAnalysis(), target_error=0.05), data, cv=2)
    figures = validate(result.model, new).metrics["estimate"]
    assert 0.01 < figures["major_errors"] < 0.08
    assert figures["r"] > 0.4
    assert (result.panel["weight"]["F0001"] > 0) == (positive == "case")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "from low to high"),
        ({"labels": LABELS[::-1], "reference": "outcome"}, "Reverse"),
        ({"reference": "Outcome"}, "Did you mean"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(ThreeZoneClassifier(**options), lymphomas(0))
