"""Tables too large for one piece of work, in each layout, against plain definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from omicsig._core import cellwise
from omicsig.preprocessing import (
    RUV,
    ComBat,
    CorrelationFilter,
    DetectionLimits,
    LogIntensity,
    LogTransformer,
    LowValueImputer,
    ProbesToGenes,
    ProteinSum,
    QuantileNormalizer,
    TMMNormalizer,
    TotalSumNormalizer,
    VarianceFilter,
    intensity_pipeline,
    sample_quality,
)
from omicsig.preprocessing._statistics import row_quantiles


@pytest.fixture(scope="module", params=[(9, 12_000, "C"), (9, 12_000, "F"), (1200, 90, "C"), (1200, 90, "F")], ids=str)
def logs(request):
    n, p, order = request.param
    rng = np.random.default_rng(0)
    values = np.asarray(rng.normal(20, 1, p) + rng.normal(0, 1, (n, p)), order=order)
    values[(values < 18.5) & (np.arange(n) != 4)[:, None]] = np.nan
    values.setflags(write=False)
    return pd.DataFrame(values, copy=False)


@pytest.fixture(autouse=True)
def compiled_as_for_a_larger_table(monkeypatch):
    monkeypatch.setattr(cellwise, "COMPILED_FROM", 100_000)


@pytest.mark.parametrize("share", [0.5, 0.75])
def test_quantiles_of_rows(logs, share):
    assert_allclose(row_quantiles(logs.to_numpy(), share), logs.T.quantile(share), rtol=1e-14)


def test_intensity_pipeline(logs):
    kept = logs.loc[:, logs.notna().mean() >= 0.2]
    shifted = kept.sub((kept - kept.median()).median(axis=1), axis=0)
    pipeline, expected = intensity_pipeline(), np.where(shifted.isna(), shifted.min(), shifted)
    assert_allclose(pipeline.fit_transform(2**logs), expected)
    assert_allclose(pipeline.transform(2**logs), expected)


def test_variances_minima_and_sums(logs):
    assert_allclose(VarianceFilter().fit(logs).variances_, logs.var().fillna(0), atol=1e-12)
    assert_array_equal(DetectionLimits().fit_transform(logs), np.where(logs.isna(), logs.min() / 2, logs))
    assert_allclose(np.nansum(TotalSumNormalizer().fit_transform(logs), axis=1), logs.sum(axis=1).median())


def test_zeros_are_undetected(logs):
    raw = (2**logs).fillna(0)
    assert_allclose(LogIntensity().fit_transform(raw), logs)
    assert_array_equal(DetectionLimits().fit_transform(raw), np.where(raw > 0, raw, raw[raw > 0].min() / 2))


@pytest.mark.parametrize("gaps", [True, False])
@pytest.mark.parametrize(
    "step", [LogIntensity, LogTransformer, LowValueImputer, DetectionLimits, TotalSumNormalizer, VarianceFilter]
)
def test_infinity_is_found_and_named(logs, step, gaps):
    table = logs.copy() if gaps else logs.fillna(20)
    for row in (0, 7):
        spoilt = table.copy()
        spoilt.iloc[row, 80] = np.inf
        with pytest.raises(ValueError, match=f"infinity, found in feature 80 of sample {row}"):
            step().fit(spoilt)


def test_groups_of_columns(logs):
    groups = pd.Series(np.random.default_rng(0).integers(logs.shape[1] // 7, size=logs.shape[1]))
    grouped = logs.T.groupby(groups, sort=False)
    assert_allclose(ProbesToGenes(groups).fit_transform(logs), grouped.median().T)
    assert_allclose(ProteinSum(groups).fit_transform(logs), grouped.sum(min_count=1).T)


def test_combat_treats_each_row_as_its_parameters_say(logs):
    plate = np.arange(len(logs)) % 3
    combat = ComBat("plate")
    corrected, mean = combat.fit_transform(logs.assign(plate=plate)), combat.correction_.mean
    assert_allclose(corrected, (logs - mean - combat.location_[plate]) / combat.scale_[plate] + mean)
    assert 0 < np.median(np.abs(combat.location_)) < 0.5


@pytest.mark.parametrize("spread", [1, 1e-13], ids=["apart", "nearly equal"])
def test_quantile_normalisation_follows_the_ranks(logs, spread):
    X = -1 + spread * logs.fillna(18).to_numpy()
    reference = np.sort(X).mean(axis=0)
    step = QuantileNormalizer()
    result = step.fit_transform(X)
    assert_allclose(result, np.interp(rankdata(X, axis=1) - 1, np.arange(X.shape[1]), reference))
    ranked = QuantileNormalizer().fit(np.arange(X.shape[1])[None]).transform(X)
    assert_allclose(ranked, rankdata(X, axis=1) - 1, atol=1e-9)
    assert_allclose(step.fit(X).transform(X), result)


def test_libraries_are_judged_and_scaled_alike_in_any_layout(logs):
    counts = np.round(2 ** (logs.fillna(10) - 13))
    expected = np.log2(counts.div(counts.sum(axis=1), axis=0) + 2 / counts.sum(axis=1).mean())
    quality = sample_quality(counts, min_count=1)
    assert quality["correlation"].iloc[-1] == pytest.approx(expected.iloc[-1].corr(expected[:-1].median()))
    assert_array_equal(quality["genes_detected"], (counts > 0).sum(axis=1))
    tmm = TMMNormalizer()
    assert_allclose(tmm.fit_transform(counts)[-1], tmm.transform(counts[-1:])[0])


@pytest.mark.parametrize("shape", [(30, 2500), (900, 80), (450, 600)])
def test_ruv_removes_the_leading_singular_vectors(shape):
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(4 + rng.normal(0, 0.5, (shape[0], 2)) @ rng.normal(0, 1, (2, shape[1]))))
    stable, logged = np.arange(shape[1] * 3 // 4), np.log1p(counts)
    factors = np.linalg.svd((logged - logged.mean(axis=0))[:, stable], full_matrices=False)[0][:, :3]
    expected = np.maximum(np.expm1(logged - factors @ (factors.T @ logged)).round(), 0)
    assert_array_equal(RUV(stable_genes=stable, remove="all").fit_transform(counts), expected)


@pytest.mark.parametrize("n_samples", [20, 200])
def test_the_screen_misses_no_correlated_pair(n_samples):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_samples, 1500))
    X[:100, ::7] *= 0.01  # these vary only in the samples that the screen skips
    X[:, 1200:] = X[:, :300] * rng.choice([-1, 1], 300) + X[:, 1200:] * rng.uniform(0.3, 0.6, 300)
    r = np.abs(np.corrcoef(X.T)) - np.eye(1500)
    dropped = ((r > 0.9) & (r.sum(axis=1)[:, None] > r.sum(axis=1))).any(axis=1)
    assert 100 < dropped.sum() < 280
    assert_array_equal(CorrelationFilter().fit(X).support_, ~dropped)
