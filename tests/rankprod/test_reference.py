"""Agreement with Bioconductor's RankProd 3.33.0."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omicsig import Dataset
from omicsig.rankprod import rank_product
from omicsig.rankprod._classical import product_bounds, product_p_value


@pytest.fixture(scope="module")
def reference(shared):
    return lambda name: pd.read_csv(shared / f"reference/rankprod/{name}.csv.gz", index_col=0)


@pytest.fixture(scope="module")
def arrays(shared):
    return [pd.read_csv(shared / f"data/arab/{name}.csv", index_col=0) for name in ("X", "samples")]


@pytest.fixture(scope="module")
def ratios(arrays):
    X, samples = arrays
    return X[samples["y"] == 1] - X[samples["y"] == 0].to_numpy()


def untied(ratios):
    """The peer ranks equal values by column order, where we share their ranks."""
    return ratios.rank(axis=1, method="min").fillna(0).eq(ratios.rank(axis=1, method="max").fillna(0)).all()


def assert_matches(table, expected, ratios, p_tolerance, sides=(("up", "high"), ("down", "low"))):
    kept = untied(ratios)
    assert kept.sum() == 495
    for ours, theirs in sides:
        assert_allclose(table[f"rank_{ours}"][kept], expected[f"stat_{theirs}"][kept], rtol=1e-9)
        assert_allclose(table[f"p_{ours}"][kept], expected[f"p_{theirs}"][kept], rtol=p_tolerance)
        place, their_place = table[f"p_{ours}"].rank(), expected[f"p_{theirs}"].rank()
        unmoved = kept & (place == their_place) & place.map(place.value_counts()).eq(1)
        assert unmoved.sum() > 250
        assert_allclose(table[f"pfp_{ours}"][unmoved], expected[f"pfp_{theirs}"][unmoved], rtol=p_tolerance)


def test_bounds_on_the_product(reference):
    for n_features, row in reference("heskes_bounds").iterrows():
        log_product, k = np.log([float(row["product"])]), int(row["k"])

        assert_allclose(
            np.ravel(product_bounds(log_product, k, n_features)), row[["lower", "upper"]].astype(float), rtol=1e-6
        )
        assert_allclose(product_p_value(np.exp(log_product / k), k, n_features), row["geometric"], rtol=1e-6)


@pytest.mark.parametrize(("statistic", "tolerance"), [("product", 1e-6), ("sum", 1e-9)])
def test_one_class(ratios, reference, statistic, tolerance):
    table, expected = rank_product(ratios, "classical", statistic=statistic), reference(f"oneclass_{statistic}")

    assert_matches(table, expected, ratios, tolerance)
    assert_allclose(table["effect"], expected["fc"], atol=1e-12, rtol=0)


def test_paired(arrays, ratios, reference):
    X, samples = arrays
    data = Dataset(X, samples.assign(pair=samples.groupby("y").cumcount()), target="y", subject="pair")

    table, expected = rank_product(data, "classical"), reference("paired_twoclass")

    assert_matches(table, expected, ratios, 1e-6, sides=(("up", "low"), ("down", "high")))
    assert_allclose(table["effect"], -expected["fc"], atol=1e-12, rtol=0)


def test_missing_values(reference):
    ratios = reference("input_oneclass_na")

    table, expected = rank_product(ratios, "classical"), reference("oneclass_na_keep")

    kept = untied(ratios)
    assert_allclose(table[["rank_up", "rank_down"]][kept], expected[["stat_high", "stat_low"]][kept], rtol=1e-9)
    assert_allclose(table["effect"], expected["fc"], atol=1e-12, rtol=0)
    filled = ratios.fillna(ratios.median())
    assert_matches(rank_product(filled, "classical"), reference("oneclass_na_median"), filled, 1e-6)


@pytest.mark.parametrize("method", ["classical", "calibrated"])
@pytest.mark.parametrize(("statistic", "prefix"), [("product", "rp"), ("sum", "rs")])
@pytest.mark.parametrize(("name", "origins", "ties"), [("lab1", [1], 0), ("origins", [1, 2], 4)])
def test_all_pairs_within_origins(arrays, reference, method, statistic, prefix, name, origins, ties):
    data = Dataset(*arrays, target="y", batch="origin").subset(arrays[1]["origin"].isin(origins))

    ranks = rank_product(data, method, statistic=statistic)[["rank_up", "rank_down"]].to_numpy()

    error = np.abs(ranks / reference(f"allpairs_arab_{name}")[[f"{prefix}_low", f"{prefix}_high"]] - 1).max(axis=1)
    assert error.max() < 1e-3
    assert (error > 1e-9).sum() <= ties


def test_order_on_the_golub_study(shared, reference):
    tables = (pd.read_csv(shared / f"data/golub/{name}", index_col=0) for name in ("X.csv.gz", "samples.csv"))

    table, expected = rank_product(Dataset(*tables, target="y"), "classical"), reference("unpaired_golub")

    assert table["rank_up"].corr(expected["stat_low"], method="spearman") > 0.99
    assert table["rank_down"].corr(expected["stat_high"], method="spearman") > 0.99
