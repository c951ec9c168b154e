"""Against R's survival package."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from omicsig import Dataset
from omicsig.survival import cox, cox_screen, kaplan_meier, logrank

COX = {"rtol": 1e-6, "atol": 1e-7}


@pytest.fixture(scope="module")
def reference(shared):
    folder = shared / "reference" / "survival"
    values = json.loads((folder / "survival.json").read_text())
    return lambda study, case: (pd.read_csv(folder / f"input_{study}.csv"), values[study][case])


def numbers(values):
    return np.array(values, dtype=float)


@pytest.mark.parametrize(
    ("study", "case", "options"),
    [
        ("all", "km_log", {"band": "log"}),
        ("all", "km_loglog", {}),
        ("all", "km3_bcr_loglog", {"by": "bcr_abl", "cap": 1095}),
        ("repeated", "km3_naive", {"by": "high_bili", "cap": 1095}),
        ("repeated", "km3_cluster", {"by": "high_bili", "cap": 1095, "subject": "patient"}),
    ],
)
def test_kaplan_meier(reference, study, case, options):
    table, expected = reference(study, case)
    curves = kaplan_meier(table, duration="time", **options)
    ours = curves.table.rename(columns={"survival": "surv", "low": "lower", "high": "upper"})
    medians = curves.medians.rename(columns={"low": "median_lower", "high": "median_upper"})
    for name in expected.keys() - {"strata"}:
        assert_allclose((ours if name in ours else medians)[name], numbers(expected[name]), rtol=1e-10)


@pytest.mark.parametrize(
    ("study", "case", "by", "cap"),
    [
        ("all", "logrank_bcr", "bcr_abl", None),
        ("all", "logrank3_bcr", "bcr_abl", 1095),
        ("all", "logrank3_mol3", "mol3", 1095),
        ("repeated", "logrank3_naive", "high_bili", 1095),
    ],
)
def test_logrank(reference, study, case, by, cap):
    table, expected = reference(study, case)
    test = logrank(table, by, duration="time", cap=cap)
    assert_allclose([test.statistic, test.df, test.p_value], [expected[k] for k in ("chisq", "df", "p")], 1e-10)
    assert_allclose(test.table[["observed", "expected"]].T, [expected["observed"], expected["expected"]], 1e-10)


def test_clustered_logrank_is_the_robust_score_test(reference):
    table, expected = reference("repeated", "cox3_group")
    test = logrank(table, "high_bili", duration="time", subject="patient", cap=1095)
    assert_allclose(test.statistic, expected["robust_score"], rtol=1e-10)
    assert_allclose(test.naive_statistic, reference("repeated", "logrank3_naive")[1]["chisq"], rtol=1e-10)


@pytest.mark.parametrize("time_scale", ["km", "rank"])
@pytest.mark.parametrize(
    ("study", "case"),
    [("all", f"cox{case}") for case in ("_age", "3_bcr", "3_multi", "3_multi_breslow", "3_strata")]
    + [("repeated", f"cox3_{case}") for case in ("group", "multi", "multi_tied")],
)
def test_cox(reference, study, case, time_scale):
    table, expected = reference(study, case)
    duration, event = re.match(r"Surv\((\w+), (\w+)\)", expected["formula"]).groups()
    clustered = study == "repeated"
    fit = cox(
        table,
        expected["term"],
        duration=duration,
        event=event,
        subject="patient" if clustered else None,
        strata="t_cell" if "strata" in case else None,
        ties=expected["ties"],
        time_scale=time_scale,
        drop_missing=True,
    )
    naive = "naive_" if clustered else ""
    assert (fit.n_samples, fit.n_events) == (expected["n"], expected["events"])
    assert_allclose(fit["coef"], expected["coef"], **COX)
    assert_allclose(fit[f"{naive}se"], expected["se"], **COX)
    assert_allclose(fit["p_value"], expected["p"], **COX)
    assert_allclose([fit.null_log_likelihood, fit.log_likelihood], expected["loglik"], **COX)
    assert_allclose(fit.tests.loc["wald", "statistic"], expected["wald"], **COX)
    assert_allclose(fit.tests.loc["score", f"{naive}statistic"], expected["score"], **COX)
    assert_allclose(fit.proportional_hazards[f"{naive}statistic"], expected[f"zph_{time_scale}"]["chisq"], **COX)
    assert_allclose(fit.concordance, expected["concordance"], atol=1e-3)
    assert_allclose(fit.concordance_se, expected["concordance_se"], atol=1e-3)
    if clustered:
        assert_allclose(fit["se"], expected["robust_se"], **COX)
        assert_allclose(fit.tests.loc["score", "statistic"], expected["robust_score"], **COX)


def test_screen(shared):
    expected = pd.read_csv(shared / "reference/survival/screen_all_500.csv", index_col=0)
    samples = pd.read_csv(shared / "data/all/samples.csv", index_col=0)
    X = pd.read_csv(shared / "data/all/X.csv.gz", index_col=0, usecols=range(501))
    table = cox_screen(Dataset(X, samples, duration="rfs_days", event="rfs_event"), cap=1095)
    assert table.index.equals(expected.index)
    assert (table["n_samples"] == 88).all()
    assert_allclose(table[expected.columns], expected, **COX)
