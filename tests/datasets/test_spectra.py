import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omicsig import Dataset
from omicsig.datasets import simulate_spectra


def heights_near(data, mz):
    """The mean height above the surroundings, read from the raw counts."""

    def height(spectrum):
        at = spectrum.mz.searchsorted(mz)
        return spectrum.intensity[at - 4 : at + 5].max() - spectrum.intensity[at - 25 : at + 25].min()

    return data.X["spectra"].map(lambda sample: np.mean([height(one) for one in sample]))


def test_markers_differ_between_groups_and_other_peaks_do_not():
    data, peaks = simulate_spectra(n_samples=80, n_peaks=8, n_markers=2, effect=3, n_points=1000, return_peaks=True)
    means = [np.log2(heights_near(data, mz)).groupby(data.y).mean() for mz in peaks["mz"]]
    assert_allclose([mean["case"] - mean["control"] for mean in means], 0.5 * peaks["effect"], atol=0.4)
    assert sorted(peaks.query("marker")["effect"]) == [-3, 3]


def test_drift_has_the_size_asked_for():
    data, peaks = simulate_spectra(n_samples=30, n_peaks=1, n_markers=0, drift=0.002, return_peaks=True)
    window = np.abs(data.X["spectra"].iloc[0][0].mz / peaks["mz"].iloc[0] - 1) < 0.02
    apexes = [one.mz[window][one.intensity[window].argmax()] for sample in data.X["spectra"] for one in sample]
    assert np.std(apexes) / np.mean(apexes) == pytest.approx(0.002, rel=0.25)


def test_seed_decides_the_counts():
    a, b, c = (simulate_spectra(n_samples=2, random_state=seed).X.iloc[0, 0][0].intensity for seed in (1, 1, 2))
    assert_array_equal(a, b)
    assert (a != c).any()


def test_given_heights_keep_their_samples_and_roles():
    X = pd.DataFrame({"4210.5": [10, 12, np.nan], "7000": [10, 10, 10]}, index=["x", "y", "z"])
    samples = pd.DataFrame({"state": ["ill", "well", "ill"], "patient": [1, 1, 2]}, X.index)
    study = Dataset(X, samples, target="state", positive="ill", subject="patient")
    data, peaks = simulate_spectra(study, n_replicates=20, n_points=2000, return_peaks=True)
    assert data.roles == study.roles
    pd.testing.assert_frame_equal(data.samples, study.samples)
    assert peaks["mz"].tolist() == [4210.5, 7000]
    assert_allclose(heights_near(data, 4210.5), [1500, 6000, 0], rtol=0.15, atol=150)
