from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from omicsig import evaluate
from omicsig.datasets import simulate_transplant_cohort
from omicsig.differential._statistics import Findings
from omicsig.forest import Contrast, ForestPanelClassifier, TimeContrast, _selection
from omicsig.validation import LeaveOneSubjectOut


@pytest.fixture(scope="module")
def cohort():
    return simulate_transplant_cohort(24, 60, n_drifting=6, effect=3, before_onset="early")


def fit(data, **settings):
    model = ForestPanelClassifier(n_estimators=200, **settings)
    return model.fit(data.X, data.y, groups=data.groups, times=data.times, classes=data.classes)


@pytest.mark.filterwarnings("ignore:.*pools the scores")
def test_every_sample_of_a_left_out_patient_is_scored_and_scores_rise_before_onset():
    data = simulate_transplant_cohort(20, 60, n_drifting=6, effect=3)

    result = evaluate(ForestPanelClassifier(n_estimators=200), data, cv=LeaveOneSubjectOut(), n_jobs=1)

    score, days_left = result.scores["score"], data.samples["duration"][data.y.isna()]
    assert score.notna().sum() == len(data)
    assert score[days_left.index[days_left < 180]].mean() > score[days_left.index[days_left > 540]].mean() + 0.3
    assert result.metrics.loc["auc", "estimate"] > 0.95
    assert set(data.features["kind"][result.panel.index]) == {"marker"}
    assert (result.panel[["frequency", "mean_weight"]] > 0).all(axis=None)


def test_contrasts_bring_their_own_candidates_and_the_forest_sees_only_the_classes(cohort):
    def kinds(*contrasts):
        model = fit(cohort, contrasts=list(contrasts))
        assert model.classes_.tolist() == ["BOS", "stable"]
        assert len(model.forest_.votes) == cohort.labelled.sum()
        return set(cohort.features["kind"][model.panel_.index])

    assert kinds(Contrast("BOS", ["stable", "early"])) == {"marker"}
    assert kinds(TimeContrast("stable")) == {"drift"}
    assert kinds(Contrast("BOS", "stable"), TimeContrast("stable", split=700)) == {"marker", "drift"}


def test_the_engine_passes_auxiliary_samples_to_a_contrast_that_names_them(cohort):
    model = ForestPanelClassifier([Contrast("BOS", "early")], window=None, n_estimators=100)

    assert evaluate(model, cohort, cv=3, n_jobs=1).metrics.loc["auc", "estimate"] > 0.9


def test_without_contrasts_auxiliary_samples_change_nothing(cohort):
    assert_array_equal(fit(cohort).predict_proba(cohort.X), fit(cohort.subset(cohort.labelled)).predict_proba(cohort.X))


@pytest.mark.parametrize("size", [1, 3])
def test_the_panel_keeps_to_its_largest_size(cohort, size):
    model = fit(cohort, max_panel_size=size)

    assert len(model.panel_) <= model.selection_.index.max() <= size


def test_each_of_several_classes_gets_its_marker():
    X, y = np.random.default_rng(0).normal(size=(60, 100)), np.arange(60) % 3
    X[np.arange(60), 10 + y] += 3

    assert {10, 11, 12} <= set(ForestPanelClassifier(n_estimators=200).fit(X, y).panel_.index)


@pytest.mark.parametrize("scale", [1, 0])
def test_with_nothing_significant_there_is_still_a_model_and_it_says_so(scale):
    X, y = scale * np.random.default_rng(0).normal(size=(30, 200)), np.arange(30) % 2

    model = ForestPanelClassifier(n_estimators=200).fit(X, y)

    assert not model.significant_
    assert 1 <= len(model.panel_) <= 10
    assert not (model.panel_["q_value"] <= 0.05).any()
    assert model.predict(X).shape == (30,)


@pytest.mark.parametrize(
    ("areas", "importance", "panel"),
    [
        ([0.7, 0.8, 0.8], [1] * 6, [1, 3, 0, 4]),
        ([0.7, 0.6, 0.9], [1] * 6, [1, 3]),
        ([0.7, 0.8, 0.9], [0, 1, 1, -1, 1, 1], [1, 4, 2]),
        ([0.7, 0.6], [0, -2, 0, -1, 0, 0], [3]),
    ],
)
def test_selection_stops_when_the_auc_does_not_rise_and_then_prunes(areas, importance, panel, monkeypatch):
    effect = np.array([2.0, 3, 1, -3, -2, 9])
    candidates = _selection.list_candidates([Findings(np.sign(effect), np.array([0.001] * 5 + [0.9]), effect)], 0.05)
    areas = iter(areas)
    monkeypatch.setattr(_selection, "_out_of_bag_auc", lambda *_: next(areas))

    def grow(features):
        return SimpleNamespace(features=features, importance=np.array([importance])[:, features])

    chosen, forest, _ = _selection.choose_panel(candidates, grow, None, None)

    assert chosen.tolist() == forest.features.tolist() == panel


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"contrasts": [Contrast("BOS", "Stable")]}, "No training sample has the label 'Stable'"),
        ({"contrasts": [Contrast("BOS", ["BOS", "stable"])]}, "'BOS' is on both sides"),
        ({"contrasts": [TimeContrast("stable", split=1)]}, "split=1.*Class 'early' has 0 subjects"),
        ({"contrasts": [Contrast("BOS", "early")], "window": 0.1}, "No pair lies inside the window"),
        ({"max_panel_size": 0}, "max_panel_size is a number of features"),
    ],
)
def test_bad_settings_are_named(cohort, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(cohort, **settings)


def test_a_time_contrast_needs_times(cohort):
    with pytest.raises(ValueError, match="There are no times"):
        ForestPanelClassifier([TimeContrast("stable")]).fit(cohort.X, cohort.y)
