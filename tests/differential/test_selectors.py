import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from omicsig import evaluate
from omicsig.datasets import simulate_transplant_cohort
from omicsig.differential import DifferentialSelector, moderated_t, rank_sum
from omicsig.rankprod import RankProductSelector, rank_product

every_selector = pytest.mark.parametrize("selector", [DifferentialSelector, RankProductSelector])


@pytest.fixture(scope="module")
def data():
    cohort = simulate_transplant_cohort(16, 80)
    return cohort.subset(cohort.labelled)


@pytest.mark.parametrize(
    ("selector", "test"),
    [
        (DifferentialSelector(5, covariates=["age"]), moderated_t),
        (DifferentialSelector(5, test="rank_sum", covariates=["age"]), rank_sum),
        (RankProductSelector(5, covariates=["age"]), rank_product),
    ],
)
def test_in_the_engine_a_selector_keeps_the_top_of_its_table(data, selector, test):
    result, table = evaluate(make_pipeline(selector, RidgeClassifier()), data, cv=2, n_jobs=1), test(data)

    assert_allclose(result.model[0].qvalues_, table["q_value"], rtol=1e-9)
    assert set(result.panel.index) == set(table["p_value"].nsmallest(5).index)


@every_selector
@pytest.mark.parametrize(
    ("settings", "count"),
    [({}, 50), ({"k": 3}, 3), ({"k": 500}, 200), ({"fdr": 1e-3}, 8), ({"fdr": 1e-3, "k": 2}, 2), ({"fdr": 1e-200}, 1)],
)
def test_by_count_or_false_discovery_rate(selector, settings, count):
    X, y = np.random.default_rng(0).normal(size=(40, 200)), np.arange(40) % 2
    X[y == 1, 20:28] += 3
    X[:, 0], X[3, 21] = 1, np.nan

    kept = selector(**settings).fit(X, y).get_support()

    assert kept.sum() == count
    assert kept[20:28].sum() == min(count, 8)
    assert kept[0] == (count == 200)


@every_selector
@pytest.mark.parametrize(
    ("settings", "message"),
    [({"k": 0.05}, "pass fdr="), ({"fdr": 5}, "For 5%, pass 0.05"), ({"batch": "site"}, "needs the sample table")],
)
def test_bad_settings_are_named(data, selector, settings, message):
    with pytest.raises(ValueError, match=message):
        selector(**settings).fit(data.X, data.y)


@pytest.mark.parametrize("k", [1, 7, 60, 199, 500])
def test_the_features_kept_are_those_with_the_lowest_p_values_whatever_their_degrees_of_freedom(k):
    rng = np.random.default_rng(k)
    y = np.arange(24) % 2
    X = rng.normal(size=(24, 200)) * rng.lognormal(0, 2, 200) + np.outer(y, rng.normal(size=200))
    X[rng.random(X.shape) < rng.uniform(0, 0.95, 200)] = np.nan
    selector = DifferentialSelector(k).fit(X, y)
    assert np.isnan(selector.pvalues_).any()
    assert set(selector.get_support(indices=True)) == set(np.argsort(selector.pvalues_, kind="stable")[:k])
