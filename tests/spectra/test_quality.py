import numpy as np
from numpy.testing import assert_allclose

from omicsig import spectra as sp
from omicsig.datasets import simulate_spectra


def test_box_plot_rule_uses_hinges():
    # The hinges are 2 and 5, so the fence is at 9.5. NumPy's quartiles would put it at 8.5.
    for last, is_outlier in (9, False), (10, True):
        table = sp.quality(sp.from_arrays([1, 2], [[0, total] for total in (1, 2, 3, 4, 5, last)]))
        assert table["sum_outlier"].tolist() == [False] * 5 + [is_outlier]
    assert_allclose(table["variance"], table["sum"] ** 2 / 2)


def test_failed_flat_and_empty_spectra_are_flagged():
    X = simulate_spectra(n_samples=8, n_peaks=20, n_points=2000, n_failed=1).X
    spectra = [one for sample in X["spectra"] for one in sample]
    failed = min(spectra, key=lambda one: one.intensity.sum()).name
    spectra += [sp.Spectrum(spectra[0].mz, np.full(2000, 0.1), "level"), sp.Spectrum([], [], "none")]
    table = sp.quality(spectra)
    assert table.loc[[failed, "level", "none"], "problem"].tolist() == ["outlier", "flat", "empty"]
    assert table["n_landmarks"].idxmin() == table["signal_share"].idxmin() == failed
    assert table["n_landmarks"].median() == 20


def test_table_of_samples_names_each_spectrum_and_its_sample():
    table = sp.quality(simulate_spectra(n_samples=2, n_replicates=2, n_points=2000).X)
    assert table["sample"].to_dict() == {"S1_1": "S1", "S1_2": "S1", "S2_1": "S2", "S2_2": "S2"}
