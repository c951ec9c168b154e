import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import omicsig
from omicsig import StudyWarning
from omicsig import spectra as sp
from omicsig._core.cache import Cache, active_cache
from omicsig.datasets import simulate_spectra
from omicsig.preprocessing import AllBut, PerView
from omicsig.spectra import PeakExtractor, Spectrum, _learning, _merging

DATA, TRUTH = simulate_spectra(n_samples=36, n_peaks=25, n_markers=2, effect=4, n_points=2500, return_peaks=True)
X = DATA.X
SAMPLES = list(X["spectra"])
SETTINGS = [
    {},
    {"method": "process", "outliers": None},
    {"method": "bins", "bin_width": 20},
    {"normalize": "pqn", "average": "median", "warp": "quadratic", "binning": "relaxed"},
    {"noise": "supersmoother", "baseline": "tophat", "stabilize": "log", "smooth": "moving_average"},
    {"mz_range": (3000, 9000), "normalize": None, "warp": None},
]


@pytest.fixture(scope="module")
def fitted():
    return PeakExtractor(snr=8, n_jobs=1).fit(X[:24])


@pytest.fixture
def cache():
    token = active_cache.set(Cache())
    yield
    active_cache.reset(token)


def changed(spectrum, intensity=None, points=slice(None), name="odd"):
    return Spectrum(spectrum.mz[points], (spectrum.intensity if intensity is None else intensity)[points], name)


@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.parametrize("settings", SETTINGS)
def test_a_row_is_the_same_alone_in_a_batch_and_in_any_order(settings, replicates):
    samples, extractor = [sample[:replicates] for sample in SAMPLES[:14]], PeakExtractor(n_jobs=1, **settings)
    training, batch = extractor.fit_transform(samples[:10]), extractor.transform(samples)
    assert_array_equal(training, batch[:10])
    assert_array_equal(extractor.transform(samples[::-1])[::-1], batch)
    assert_array_equal(extractor.transform(samples[-1:]), batch[-1:])
    assert_array_equal(
        extractor.prediction_operations()[0].apply(X.map(lambda one: one[:replicates])[:14].values), batch
    )
    assert batch.shape[1] == len(set(extractor.get_feature_names_out()))


@pytest.mark.parametrize("replicates", [1, 3])
def test_training_rows_are_those_of_the_single_steps(replicates):
    raw = [one for sample in SAMPLES[:12] for one in sample[:replicates]]
    clean = sp.normalize(sp.remove_baseline(sp.smooth(sp.stabilize(raw))))
    peaks = sp.detect_peaks(clean, snr=8)
    warped = sp.warp(clean, sp.estimate_warps(peaks, sp.find_landmarks(peaks)))
    means = [sp.average(warped[start : start + replicates]) for start in range(0, len(raw), replicates)]
    expected = sp.peak_table(sp.bin_peaks(sp.detect_peaks(means, snr=8, half_window=10)), means)
    extractor = PeakExtractor(snr=8, n_jobs=1)
    assert_allclose(extractor.fit_transform([sample[:replicates] for sample in SAMPLES[:12]]), expected)
    assert_allclose(extractor.mz_, expected.columns)


def test_columns_are_the_planted_peaks_and_named_by_mz(fitted):
    assert_allclose(fitted.mz_, TRUTH["mz"], rtol=4e-4)
    assert_allclose(fitted.get_feature_names_out().astype(float), fitted.mz_, atol=5e-4)
    assert_allclose(fitted.detected(X[:24]).mean(), fitted.frequency_)


def test_threads_and_lack_of_memory_change_nothing(monkeypatch):
    expected = PeakExtractor(n_jobs=1).fit_transform(X)
    assert_array_equal(PeakExtractor(n_jobs=2).fit_transform(X), expected)
    monkeypatch.setattr(_learning, "LEAST_ROOM", 0)
    assert_array_equal(PeakExtractor(n_jobs=1).fit_transform(X), expected)


def test_cache_tells_settings_apart(request):
    inputs = SAMPLES[:8], [sample[0] for sample in SAMPLES[:8]]
    cases = [
        (PeakExtractor(n_jobs=1, **one), rows) for one in [*SETTINGS, {"snr": 9}, {"half_window": 3}] for rows in inputs
    ]
    expected = [extractor.fit_transform(rows) for extractor, rows in cases]
    request.getfixturevalue("cache")
    for (extractor, rows), table in zip(cases, expected, strict=True):
        assert_array_equal(extractor.fit_transform(rows), table)


def test_evaluate_cleans_each_spectrum_once_and_counts_a_peak_as_one_feature(monkeypatch):
    cleaned, smooth = [], _merging.smooth
    monkeypatch.setattr(_merging, "smooth", lambda one, *options: cleaned.append(one.name) or smooth(one, *options))
    model = make_pipeline(PeakExtractor(snr=8), StandardScaler(), LogisticRegression())
    result = omicsig.evaluate(model, DATA, cv=omicsig.validation.SubjectKFold(3), permutations=2, n_jobs=1)
    assert len(cleaned) == len(set(cleaned)) == 3 * len(X)
    assert result.metrics.loc["auc", "estimate"] > 0.95
    assert (result.panel["frequency"] == 1).all()
    strongest = result.panel["weight"].abs().nlargest(2).index.astype(float)
    assert_allclose(sorted(strongest), TRUTH.query("marker")["mz"], rtol=4e-4)


def test_names_of_another_fit_go_to_the_nearest_column_once(fitted):
    first, ours = fitted.mz_[0], fitted.get_feature_names_out()
    names = [f"{first + 0.9}", f"{first + 0.3}", f"{fitted.mz_[3] * 1.005}", "age", f"{fitted.mz_[-1] + 1}"]
    assert fitted.align_feature_names(names).tolist() == [names[0], ours[0], names[2], "age", ours[-1]]


@pytest.mark.parametrize("settings", SETTINGS)
def test_saved_signature_scores_raw_spectra(tmp_path, settings):
    model = make_pipeline(PeakExtractor(n_jobs=1, **settings), StandardScaler(), LogisticRegression())
    model.fit(X[:12], DATA.y[:12])
    omicsig.Signature(model, positive="control").save(tmp_path / "panel.omicsig")
    scored = omicsig.Signature.load(tmp_path / "panel.omicsig").predict(X[30:])
    assert_array_equal(scored["predicted"], model.predict(X[30:]))
    assert_allclose(scored["score"], model.decision_function(X[30:]))


def test_operation_refuses_centres_that_do_not_rise(fitted):
    with pytest.raises(ValueError, match="rising m/z"):
        replace(fitted.prediction_operations()[0], centres=np.array([2.0, 1.0]))


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
    ],
)
def test_checks_of_scikit_learn_that_need_no_numeric_input(check):
    check("PeakExtractor", PeakExtractor())


def test_fitted_extractor_holds_no_spectra(fitted):
    assert len(pickle.dumps(fitted)) < 20_000


FAULTS = {
    "flat": lambda one: changed(one, np.zeros(len(one))),
    "empty": lambda one: changed(one, points=slice(0)),
    "outlier": lambda one: changed(one, one.intensity / 50),
    "short range": lambda one: changed(one, points=slice(2200)),
    "out of range": lambda one: Spectrum(one.mz + 20000, one.intensity, "odd"),
    "too few landmarks": lambda one: changed(one, np.where(np.arange(len(one)) // 8 == 150, 20000, 500 + one.mz % 9)),
}


@pytest.mark.parametrize("problem", FAULTS)
def test_poor_replicate_is_left_out_and_reported(fitted, problem):
    good, odd = SAMPLES[30][:2], FAULTS[problem](SAMPLES[30][2])
    with pytest.warns(StudyWarning, match=f"Left out 1 poor replicate: 'odd: {problem}'"):
        assert_array_equal(fitted.transform([(odd, *good)]), fitted.transform([good]))
    assert fitted.quality([(odd, *good)])[["problem", "used"]].values.tolist() == [
        [problem, False],
        ["", True],
        ["", True],
    ]


@pytest.mark.parametrize("problem", ["flat", "empty", "outlier", "short range", "out of range"])
def test_poor_replicate_teaches_nothing(problem):
    extractor, odd = PeakExtractor(snr=8, n_jobs=1), FAULTS[problem](SAMPLES[30][2])
    expected = extractor.fit_transform(SAMPLES[:10])
    with pytest.warns(StudyWarning, match="odd"):
        assert_array_equal(extractor.fit_transform([(*SAMPLES[0], odd), *SAMPLES[1:10]]), expected)
    assert extractor.quality_.query("not used")["problem"].to_dict() == {"odd": problem}


@pytest.mark.parametrize("problem", FAULTS)
def test_sample_with_only_a_poor_replicate_is_named(fitted, problem):
    new = sp.by_sample([FAULTS[problem](SAMPLES[30][2]), SAMPLES[31][0]], ["p1", "p2"])
    if problem in ("flat", "empty", "out of range"):
        with pytest.raises(ValueError, match=f"Sample 'p1' has no usable replicate. Spectrum 'odd' is {problem}"):
            fitted.transform(new)
    else:
        with pytest.warns(StudyWarning, match=f"lack of a better replicate: 'odd of sample p1: {problem}'"):
            assert_array_equal(fitted.transform(new)[1:], fitted.transform(new[1:]))


def test_sample_without_peaks_is_named_and_takes_none_from_its_neighbours():
    extractor = PeakExtractor(snr=8, warp=None, outliers=None, n_jobs=1).fit(X[:10])
    blank = changed(SAMPLES[0][0], np.random.default_rng(0).uniform(500, 600, 2500))
    new = [SAMPLES[30], blank, SAMPLES[31]]
    with pytest.warns(StudyWarning, match="odd: no peaks"):
        assert_array_equal(extractor.transform(new)[::2], extractor.transform(new[::2]))
    assert extractor.detected(new).any(axis=1).tolist() == [True, False, True]


def test_box_plot_fences_come_from_training_spectra_alone():
    strong = changed(SAMPLES[30][0], 1.9 * SAMPLES[30][0].intensity)
    with pytest.warns(StudyWarning, match="odd: outlier"):
        extractor = PeakExtractor(outliers="boxplot", n_jobs=1).fit([(strong, *SAMPLES[0]), *SAMPLES[1:12]])
    assert set(extractor.quality([strong] * 20)["problem"]) == {"outlier"}


def test_wider_spectrum_is_trimmed_to_the_training_range():
    narrow = [sp.trim(list(sample), 3000, 9000) for sample in SAMPLES]
    extractor = PeakExtractor(snr=8, n_jobs=1).fit(narrow[:20])
    assert_array_equal(extractor.transform(SAMPLES[30:]), extractor.transform(narrow[30:]))


def test_ranges_that_differ_in_training():
    with pytest.warns(StudyWarning, match="Only m/z 2000 to .*'odd' is the shortest"):
        PeakExtractor(n_jobs=1).fit([changed(SAMPLES[30][0], points=slice(1500)), *SAMPLES[:5]])
    with pytest.raises(ValueError, match="do not overlap.*'odd' starts at 22000"):
        PeakExtractor(n_jobs=1).fit([FAULTS["out of range"](SAMPLES[30][0]), *SAMPLES[:5]])


def test_lists_of_peaks():
    def listed(*pairs):
        return Spectrum(*zip(*pairs, strict=True), centroided=True)

    samples = [listed((1000, 1), (2000, 3)), [listed((1001, 2), (3000, 2)), listed((1003, 1), (3000, 3))]]
    extractor = PeakExtractor(stabilize=None, warp=None)
    with pytest.warns(StudyWarning, match="gets the height 0"):
        assert_allclose(extractor.fit_transform(samples), [[0.25, 0.75, 0], [0.375, 0, 0.625]])
    assert extractor.mz_.tolist() == [1001, 2000, 3000]
    with pytest.raises(ValueError, match="is a profile, but the model learnt from lists of peaks"):
        extractor.transform(SAMPLES[:1])


def test_list_of_peaks_is_not_taken_for_a_profile():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="'A1' is too unevenly spaced.*centroided=True"):
        PeakExtractor().fit([Spectrum(np.sort(rng.uniform(2000, 9000, 150)), rng.random(150), "A1")])


def test_bins_are_areas_between_multiples_of_the_width():
    plain = dict.fromkeys(["stabilize", "smooth", "baseline", "normalize", "warp"])
    extractor = PeakExtractor("bins", bin_width=2, **plain)
    assert_allclose(extractor.fit_transform([Spectrum([1, 2, 3, 4, 5, 6, 7], [9, 0, 4, 0, 1, 2, 9])]), [[4, 2]])
    assert extractor.mz_.tolist() == [3, 5]


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"method": "MALDI"}, X, "method must be one of"),
        ({"min_frequency": 25}, X, "min_frequency must be a share"),
        ({"mz_range": (9000, 3000)}, X, "mz_range must be a low and a high"),
        ({"mz_range": (20000, 30000)}, X, "nothing is left"),
        ({"snr": 1e6, "warp": None}, X[:3], "No peak is in 25% of the samples"),
        ({"method": "bins", "bin_width": 1e-4}, X[:3], "1 to 1,000,000 bins"),
        ({}, np.ones((5, 3)), "spectra.from_table"),
        ({}, pd.DataFrame({"spectra": [SAMPLES[0], np.nan]}, ["p1", "p2"]), "'p2' has no usable replicate"),
        ({}, [], "no samples"),
    ],
)
def test_misuse_names_the_cause(settings, data, message):
    with pytest.raises(ValueError, match=message):
        PeakExtractor(n_jobs=1, **settings).fit(data)


@pytest.mark.parametrize("wrapper", ["ColumnTransformer", "AllBut", "PerView"])
def test_a_peak_is_one_feature_across_folds_inside_a_wrapper(wrapper):
    age, extractor = pd.DataFrame({"age": np.arange(36.0)}, X.index), PeakExtractor(snr=8)
    step, table = {
        "ColumnTransformer": (
            ColumnTransformer([("ms", extractor, ["spectra"])], remainder="passthrough"),
            X.join(age),
        ),
        "AllBut": (AllBut(["age"], extractor), X.join(age)),
        "PerView": (PerView({"ms": extractor}), {"ms": X, "clinical": age}),
    }[wrapper]
    data = omicsig.Dataset(table, DATA.samples, target=DATA.roles.target, positive=DATA.roles.positive)
    result = omicsig.evaluate(make_pipeline(step, StandardScaler(), LogisticRegression()), data, cv=3, n_jobs=1)
    assert result.panel["frequency"].tolist() == [1] * 26


@pytest.mark.parametrize("training", [X, SAMPLES], ids=["table", "list"])
def test_a_signature_takes_spectra_in_any_form_that_the_extractor_does(training):
    model = make_pipeline(PeakExtractor(snr=8), StandardScaler(), LogisticRegression()).fit(training, DATA.y)
    signature, single = omicsig.Signature(model, positive=model.classes_[1]), list(SAMPLES[0])
    for given in X[:3], X["spectra"][:3], SAMPLES[:3], single, single[0]:
        assert_allclose(signature.predict(given)["score"], model.decision_function(given))
    assert signature.predict(X["spectra"][:3]).index.equals(X.index[:3])
    assert signature.predict(X[:0]).empty
    assert signature.predict(single).index.tolist() == [one.name for one in single]
    assert_allclose(signature.predict(X.iloc[1])["score"], model.decision_function(X[1:2]))
