import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from omicsig import Dataset, StudyWarning, evaluate
from omicsig.survival import CoxPH, CoxSelector, cox, cox_screen, risk_analysis


@pytest.fixture
def data(visits):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 50)), visits.index).add_prefix("noise")
    X = noise.assign(marker=visits["marker"])
    return Dataset(X, visits.drop(columns="marker"), duration="duration", event="event", subject="patient")


def test_the_estimator_is_the_cox_model(visits):
    X = visits[["marker", "age"]].assign(flat=3.3)
    model, coef = CoxPH(ties="breslow").fit(X, visits), cox(visits, ["marker", "age"], ties="breslow")["coef"]
    assert_allclose(model.panel_["weight"], coef)
    assert_allclose(model.predict(X), (X - X.mean())[coef.index] @ coef)


def test_collinear_and_separating_features_are_named_and_still_give_scores(visits):
    X = visits[["marker"]].assign(copy=2 * visits["marker"])
    with pytest.warns(StudyWarning, match="No weight goes to 'copy'"):
        assert CoxPH().fit(X, visits).panel_.index.tolist() == ["marker"]
    X["copy"] = 1 - visits["event"]
    with pytest.warns(StudyWarning, match="separated by 'copy'"):
        assert np.isfinite(CoxPH().fit(X, visits).predict(X)).all()


def test_more_features_than_events_points_to_a_selector(data):
    with pytest.raises(ValueError, match="CoxSelector"):
        CoxPH().fit(data.X[:30], data.y[:30])


def test_the_selector_tests_as_the_screen_does(data):
    selector = CoxSelector(None, fdr=0.1, covariates=["age", "arm"])
    selector.fit(data.X, data.y, groups=data.groups, samples=data.samples)
    assert_allclose(selector.pvalues_, cox_screen(data, ["age", "arm"])["p_value"])
    assert selector.get_feature_names_out().tolist() == ["marker"]
    with pytest.raises(ValueError, match="samples="):
        selector.fit(data.X, data.y)


def test_evaluate_finds_the_marker(data):
    result = evaluate(make_pipeline(CoxSelector(1, covariates=["age"]), CoxPH()), data, n_jobs=1)
    assert result.panel.index.tolist() == ["marker"]
    assert result.metrics.loc["concordance", "low"] > 0.55
    risk = risk_analysis(result)
    assert risk.p_value < 0.05
    assert risk.samples["group"].value_counts().tolist() == [60, 60]
