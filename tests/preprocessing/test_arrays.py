"""The steps for microarrays and immunoassays."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omicsig._core.operations import narrow, run
from omicsig.preprocessing import (
    RMA,
    DetectionFilter,
    DetectionLimits,
    LogTransformer,
    ProbesToGenes,
    QuantileNormalizer,
    VarianceFilter,
)

ASSAY = pd.DataFrame(
    {"IL6": [4, 0, np.nan, 8], "CRP": [3, 900, np.inf, 0.5], "TNF": [0, np.nan, 0, 2]}, index=list("abcd")
)


@pytest.fixture(scope="module")
def probes():
    """Six simulated arrays with ties, and the set of each probe: sets of 1 to 12, scattered."""
    rng = np.random.RandomState(0)
    sets = rng.permutation(np.repeat(np.arange(300), np.arange(300) % 12 + 1))
    signal = rng.normal(6, 2, 300)[sets] + rng.normal(0, 0.7, len(sets)) + rng.normal(0, 0.3, (6, len(sets)))
    X = np.round((rng.normal(100, 12, signal.shape) + 2**signal) * rng.uniform(0.5, 2, (6, 1)))
    X.setflags(write=False)
    return X, pd.Series(sets)


def test_rma_matches_preprocesscore(probes):
    """Version 1.60.2: rma.background.correct, normalize.quantiles and subColSummarizeMedianpolishLog."""
    X, sets = probes
    step = RMA(sets)
    values = pd.DataFrame(step.fit_transform(X), columns=step.get_feature_names_out())
    means = [5.769691545038, 5.762563693029, 5.773433592201, 5.74087301829, 5.744142324549, 5.746981827794]
    assert_allclose(values.mean(axis=1), means, rtol=1e-11)
    assert_allclose(
        values.loc[0, [0, 1, 4, 11]], [4.441155466377, 10.73252637868, 5.989070875472, 8.52823016415], 1e-11
    )


def test_rma_of_one_array_equals_its_value_among_the_others(probes):
    X, sets = probes
    step = RMA(sets[sets > 5])
    together = step.fit_transform(X)
    assert together.shape == (6, 294)
    assert_allclose(step.transform(X[[3]]), together[[3]])


def test_rma_names_what_it_cannot_take(probes):
    X, sets = probes
    with pytest.raises(ValueError, match="raw intensities, not logs"):
        RMA(sets).fit(np.log2(X) - 8)
    for background in (True, False):
        with pytest.raises(ValueError, match="as logs do"):
            RMA(sets, background=background).fit(np.log2(X))
    with pytest.raises(ValueError, match="row 0 reach only"):
        RMA(sets).fit(X).transform(np.log2(X))
    with pytest.raises(ValueError, match="Row 1 has too few distinct"):
        RMA(sets).fit(np.vstack([X[0], np.full(X.shape[1], 100)]))
    with pytest.raises(ValueError, match="probe_sets describes 'p1'"):
        RMA({"p1": "set"}).fit(X)


def test_quantiles_with_ties_and_gaps_match_preprocesscore():
    X = [[5, 2, 2, 9, 4], [1, np.nan, 8, 3, 7], [6, 6, 6, 0, 10]]
    expected = [[6.083333333333, 2.25, 2.25, 9, 5], [1, np.nan, 9, 4, 5.722222222222], [5, 5, 5, 1, 9]]
    assert_allclose(QuantileNormalizer().fit_transform(X), expected, rtol=1e-11)


def test_new_samples_get_the_stored_quantiles():
    step = QuantileNormalizer().fit([[1, 2, 3], [5, 3, 4], [np.nan] * 3])
    new = [[900, 7, 80], [np.nan, 5, np.nan], [np.nan] * 3]
    assert_array_equal(step.transform(new), [[4, 2, 3], [np.nan, 3, np.nan], [np.nan] * 3])


def test_genes_are_the_medians_of_their_probes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.where(rng.random((9, 60)) < 0.3, np.nan, rng.normal(size=(9, 60)))).add_prefix("p")
    genes = pd.Series([f"G{number}" for number in rng.integers(20, size=60)], X.columns)
    expected = X.T.groupby(genes, sort=False).median().T
    step = ProbesToGenes(genes[::-1]).fit(X)
    assert list(step.get_feature_names_out()) == list(expected.columns)
    assert_allclose(step.transform(X), expected)
    chain, needed = narrow(step.prediction_operations(), np.array([7, 2]))
    assert set(genes.iloc[needed]) == set(expected.columns[[7, 2]])
    assert_allclose(run(chain, X.to_numpy()[:, needed]), expected.iloc[:, [7, 2]])


def test_probes_of_several_genes_go_and_those_of_none_stay():
    genes = {"a": "X /// Y", "b": ["X", "Y"], "c": "X;X", "d": "---", "e": np.nan, "f": 7157.0}
    step = ProbesToGenes(genes).fit(pd.DataFrame([range(7)], columns=list("abcdefg")))
    assert list(step.get_feature_names_out()) == ["X", "d", "e", "7157", "g"]
    assert list(step.ambiguous_) == ["a", "b"]


def test_variance_filter_keeps_the_top_share_and_no_constant():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.where(rng.random((12, 30)) < 0.2, np.nan, 1e6 + rng.normal(size=(12, 30))))
    X[3], X[4] = 0.1, np.nan
    step = VarianceFilter(fraction=0.1).fit(X)
    assert_allclose(step.variances_, X.var().fillna(0), atol=1e-9)
    assert set(step.get_feature_names_out()) == set(X.var().nlargest(3).index)
    assert VarianceFilter(fraction=1).fit(X).get_support().sum() == 28


@pytest.mark.parametrize(("lower", "rates"), [(None, [0.5, 0.25]), (-np.inf, [0.75, 0.75]), ({"IL6": 5}, [0.25, 0.75])])
def test_detection_rates(lower, rates):
    step = DetectionFilter(min_fraction=0.5, lower=lower).fit(ASSAY[["IL6", "TNF"]])
    assert step.detection_rate_.tolist() == rates
    assert step.get_support().tolist() == [rate >= 0.5 for rate in rates]


def test_limits_come_from_the_training_samples():
    step = DetectionLimits(lower={"CRP": 1}, upper={"CRP": 500, "other": 9}).fit(ASSAY)
    assert step.transform(ASSAY).tolist() == [[4, 3, 1], [2, 500, 1], [2, 500, 1], [8, 1.5, 2]]
    assert step.transform([[np.nan, 0.1, 0.1]]).tolist() == [[2, 1.5, 0.1]]


def test_log_takes_a_base_and_an_offset():
    assert_allclose(LogTransformer(base=10, offset=1).fit_transform([[0, 99, np.nan]]), [[0, 2, np.nan]])


@pytest.mark.parametrize(
    ("step", "X", "message"),
    [
        (LogTransformer(), ASSAY[["IL6"]], "log of 0, found in feature 'IL6' of sample 'b'"),
        (LogTransformer(base=1), ASSAY, "base must be above 1"),
        (DetectionLimits(), ASSAY, "infinity, found in feature 'CRP' of sample 'c'"),
        (DetectionLimits(), ASSAY[["IL6"]] - 1, "'IL6' of sample 'b'.*not logs"),
        (DetectionLimits(), ASSAY[["TNF"]][:3], "'TNF' are not detected.*DetectionFilter"),
        (DetectionLimits(upper={"il6": 5}), ASSAY, "limits for 'il6', but X has 'IL6'"),
        (DetectionLimits(lower=9, upper=5), ASSAY, "upper limit must be above"),
        (DetectionFilter(min_fraction=20), ASSAY, "For 20%, pass 0.2"),
        (DetectionFilter(min_fraction=0.9), ASSAY[["IL6"]], "the best reaches 50%"),
        (VarianceFilter(fraction=25), ASSAY, "For 25%, pass 0.25"),
    ],
)
def test_bad_input_is_named(step, X, message):
    with pytest.raises(ValueError, match=message):
        step.fit(X)
