"""The steps for counts against edgeR, RUVSeq and caret on the platelet study."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from platelets import load_platelets

from omicsig.preprocessing import RUV, CorrelationFilter, CountFilter, TMMNormalizer, sample_quality


@pytest.fixture
def study(shared):
    return load_platelets(shared)


@pytest.mark.parametrize(("method", "column"), [("reads", "thromboseq"), ("cpm", "filter_by_expr")])
def test_filters_keep_the_same_genes(study, method, column):
    kept = CountFilter(method=method).fit(study.all_counts, study.samples["group"]).get_feature_names_out()
    assert list(kept) == list(study.answer("gene_filters.csv.gz").query(f"{column} == 1").index)


def test_tmm_and_log_cpm_are_edgers(study):
    tmm = TMMNormalizer().set_output(transform="pandas")
    logged, expected = tmm.fit_transform(study.counts), study.answer("log_cpm.csv.gz")
    assert study.counts.index[tmm.reference_index_] == study.scalars["tmm_reference"]
    assert_allclose(tmm.norm_factors_, study.answer("samples.csv")["tmm"], rtol=0, atol=1e-9)
    assert_allclose(logged[expected.columns], expected, rtol=0, atol=1e-9)
    assert_allclose(tmm.transform(study.counts), logged, rtol=0, atol=1e-12)


def test_new_samples_are_scaled_against_the_training_reference(study):
    factors = TMMNormalizer().fit(study.counts[study.train]).norm_factors(study.counts)
    assert_allclose(factors, study.answer("samples.csv")["tmm_train_reference"], rtol=0, atol=1e-9)


@pytest.mark.parametrize(("name", "remove"), [("ruvg_k3", "all"), ("ruvg_k2_drop1", [1])])
def test_ruv_is_ruvg(study, name, remove):
    ruv = RUV(stable_genes=study.genes.query("control == 1").index, remove=remove).set_output(transform="pandas")
    expected = study.answer(f"{name}_counts.csv.gz")
    assert (ruv.fit_transform(study.counts)[expected.columns] == expected).all(axis=None)
    assert_same_up_to_sign(ruv.scores_, study.answer("samples.csv")[["W.1", "W.2", "W.3"]])


def test_ruv_projects_new_samples_on_the_training_factors(study):
    ruv = RUV(remove="all").set_output(transform="pandas").fit(study.counts[study.train])
    expected = study.answer("ruvg_k3_train_counts.csv.gz")
    assert (ruv.stable_ == study.genes["control"]).all()
    assert (ruv.transform(study.counts)[expected.columns] == expected).all(axis=None)
    assert_same_up_to_sign(ruv.scores_, study.answer("samples.csv").filter(like="W_train")[study.train])


def assert_same_up_to_sign(scores, expected):
    assert_allclose(scores * np.sign(scores[0] * expected.to_numpy()[0]), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("limit", [0.7, 0.9])
@pytest.mark.parametrize(("method", "mode"), [("all_pairs", "fast"), ("sequential", "exact")])
def test_correlation_filter_drops_what_caret_drops(study, limit, method, mode):
    answers = study.scalars["find_correlation"]
    logged = TMMNormalizer().set_output(transform="pandas").fit_transform(study.counts)[answers["genes"]]
    kept = CorrelationFilter(limit, method=method).fit(logged).support_
    assert sorted(logged.columns[~kept]) == answers[f"drop_{limit}_{mode}"]


def test_most_platelet_libraries_pass_the_papers_limits(study):
    assert sample_quality(study.all_counts)["passed"].mean() > 0.9
