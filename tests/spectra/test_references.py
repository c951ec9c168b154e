"""Against MALDIquant, readBrukerFlexData and PROcess on real spectra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omicsig import spectra as sp
from omicsig.spectra._bruker import flight_to_mz


def assert_close(ours, theirs):
    """Within 1e-9 of each column's largest value."""
    theirs = np.asarray(theirs)
    assert_allclose(ours / np.abs(theirs).max(axis=0), theirs / np.abs(theirs).max(axis=0), rtol=0, atol=1e-9)


@pytest.fixture(scope="module")
def reference(shared):
    def load(name, **options):
        (path,) = (shared / "reference/spectra").glob(f"{name}.csv*")
        return pd.read_csv(path, **options)

    return load


@pytest.fixture(scope="module")
def plate(shared):
    return pd.read_csv(shared / "data/maldi_species/samples.csv", index_col="spectrum")


@pytest.fixture(scope="module")
def raw(shared, plate):
    by_name = {one.name: one for one in sp.read(shared / "data/maldi_species/spectra.tar.gz")}
    return [by_name[path.removesuffix("/fid")] for path in plate["path"]]


@pytest.fixture(scope="module")
def level(raw):
    return sp.remove_baseline(sp.smooth(sp.stabilize(raw)))


@pytest.fixture(scope="module")
def tic(level):
    return sp.normalize(level)


@pytest.fixture(scope="module")
def pqn(level):
    return sp.normalize(level, "pqn")


@pytest.fixture(scope="module")
def peaks(tic):
    return sp.detect_peaks(tic)


@pytest.fixture(scope="module")
def warped(tic, peaks, plate):
    warps = sp.estimate_warps(peaks, sp.find_landmarks(peaks), pooled=True)
    return sp.by_sample(sp.warp(tic, warps), plate["sample"].tolist())["spectra"]


STAGES = {
    "raw": lambda one: one,
    "sqrt": sp.stabilize,
    "savgol": lambda one: sp.smooth(sp.stabilize(one)),
    "movavg": lambda one: sp.smooth(sp.stabilize(one), "moving_average"),
    "snip25": lambda one: sp.estimate_baseline(STAGES["savgol"](one)),
    "snip100": lambda one: sp.estimate_baseline(STAGES["savgol"](one), half_window=100),
    "snip100_increasing": lambda one: sp.estimate_baseline(STAGES["savgol"](one), "snip_increasing", half_window=100),
    "tophat": lambda one: sp.estimate_baseline(STAGES["savgol"](one), "tophat"),
    "convexhull": lambda one: sp.estimate_baseline(STAGES["savgol"](one), "convex_hull"),
    "runmed": lambda one: sp.estimate_baseline(STAGES["savgol"](one), "median"),
    "tic": lambda one: sp.normalize(sp.remove_baseline(STAGES["savgol"](one))),
    "supsmu": lambda one: sp.estimate_noise(STAGES["tic"](one), "supersmoother"),
}


@pytest.fixture(scope="module")
def stages(reference, plate):
    return {plate.index.get_loc(name): rows for name, rows in reference("species_stages").groupby("spectrum")}


@pytest.mark.parametrize("stage", STAGES)
def test_single_steps(stage, stages, raw):
    for number, rows in stages.items():
        ours = STAGES[stage](raw[number])
        assert_close(ours.mz[rows["index"]], rows["mz"])
        assert_close(ours.intensity[rows["index"]], rows[stage])


def test_pqn(stages, pqn):
    for number, rows in stages.items():
        assert_close(pqn[number].intensity[rows["index"]], rows["pqn"])


@pytest.mark.parametrize("method", ["lowess", "linear", "quadratic", "cubic"])
def test_warps(method, stages, peaks):
    warps = sp.estimate_warps(peaks, sp.find_landmarks(peaks), method, pooled=True)
    for number, rows in stages.items():
        assert_close(warps[number](rows["mz"]) - rows["mz"], rows[f"shift_{method}"])


def test_figures_of_each_spectrum(reference, raw, level, tic, pqn, peaks):
    theirs, table = reference("species_per_spectrum"), sp.quality(raw)

    def ratios(first, second):
        return [a.intensity.max() / b.intensity.max() for a, b in zip(first, second, strict=True)]

    assert_close([one.mz[[0, -1]] for one in raw], theirs[["mz_first", "mz_last"]])
    assert_close(table[["sum", "variance"]].to_numpy(), theirs[["raw_sum", "raw_var"]])
    assert_array_equal(table[["sum_outlier", "variance_outlier"]], theirs[["sum_outlier", "var_outlier"]])
    assert_close(ratios(level, tic), theirs["tic_area"])
    assert_close(ratios(level, sp.normalize(level, "median")), theirs["median"])
    assert_close(ratios(tic, pqn), theirs["pqn_quotient"])
    assert_close([one.intensity[0] for one in sp.estimate_noise(tic)], theirs["mad"])
    assert_array_equal(table["n_peaks"], theirs["n_peaks_mad"])
    assert_array_equal([len(one) for one in sp.detect_peaks(tic, "supersmoother")], theirs["n_peaks_supsmu"])
    warps = sp.estimate_warps(peaks, sp.find_landmarks(peaks), pooled=True)
    assert_array_equal([len(one.mz) for one in warps], theirs["n_matched"])


def test_peaks_and_landmarks(reference, plate, tic, peaks):
    places = [profile.mz.searchsorted(one.mz) for profile, one in zip(tic, peaks, strict=True)]
    assert_array_equal(np.concatenate(places), reference("species_peaks_mad")["index"])
    for name, rows in reference("species_peaks_supsmu").groupby("spectrum"):
        profile = tic[plate.index.get_loc(name)]
        ours = sp.detect_peaks(profile, "supersmoother")
        assert_array_equal(ours.mz, profile.mz[rows["index"]])
        assert_close(ours.snr, rows["snr"])
    landmarks = sp.find_landmarks(peaks)
    assert_close(np.c_[landmarks.mz, landmarks.intensity], reference("species_landmarks"))


@pytest.mark.parametrize("method", ["mean", "median"])
def test_averages(method, reference, warped):
    theirs, ours = reference("species_average"), sp.average(warped["species1_F10"], method)
    assert_close(np.c_[ours.mz, ours.intensity][theirs["index"]], theirs[["mz", method]])


def test_bins_and_feature_matrix(reference, warped):
    averages = [sp.average(sample) for sample in warped]
    peaks, theirs = sp.detect_peaks(averages, half_window=10), reference("species_sample_peaks")
    ours = np.vstack([np.c_[one.mz, one.intensity, one.snr] for one in peaks])
    assert_close(ours, theirs[["mz", "intensity", "snr"]])
    for method in "strict", "relaxed":
        expected = [np.sort(mz) for _, mz in theirs.groupby("sample", sort=False)[f"bin_{method}"]]
        assert_close(np.concatenate([one.mz for one in sp.bin_peaks(peaks, method)]), np.concatenate(expected))
    table, features = sp.peak_table(sp.bin_peaks(peaks), averages), reference("species_features", index_col=0)
    assert_close(table.columns.to_numpy(), features.columns.astype(float))
    assert_close(table.to_numpy(), features)


def test_peak_tree(reference):
    theirs = reference("species_peak_hclust")
    linkage = sp.cluster_peaks(reference("species_features", index_col=0)).linkage
    merges = theirs[["left", "right"]].to_numpy()
    assert_array_equal(np.sort(linkage[:, :2]), np.sort(np.where(merges < 0, -merges - 1, merges + len(linkage))))
    assert_close(linkage[:, 2], theirs["height"])


def test_default_extractor_scores_new_samples(reference, raw, plate):
    theirs = reference("species_split_features", index_col=0)
    X = sp.by_sample(raw, plate, spectrum_column="path")
    extractor = sp.PeakExtractor(n_jobs=1).fit(X[theirs.pop("role") == "train"])
    assert_close(extractor.landmarks_, reference("species_split_landmarks")["mz"])
    assert_close(extractor.mz_, theirs.columns.astype(float))
    assert_close(extractor.transform(X), theirs)


def test_box_plot_rule_and_the_flat_spectrum_that_it_misses(shared, reference):
    theirs, table = reference("isolates_qc"), sp.quality(sp.read(shared / "data/maldi_isolates/spectra.csv.gz"))
    assert_array_equal(table.index, theirs["spectrum"])
    assert_close(table[["sum", "variance"]].to_numpy(), theirs[["raw_sum", "raw_var"]])
    assert_array_equal(table[["sum_outlier", "variance_outlier"]], theirs[["sum_outlier", "var_outlier"]])
    assert table.index[table["flat"]].tolist() == ["170408F07"]


def test_bruker_axes(shared, reference):
    for path, rows in reference("bruker_axes").groupby("path"):
        for column, hpc in ("mz", True), ("mz_no_hpc", False):
            (ours,) = sp.read(shared / "data/spectra_formats/bruker" / path, hpc=hpc)
            assert len(ours) == rows["index"].max() + 1
            assert_allclose(ours.mz[rows["index"]], rows[column], rtol=1e-9)
            assert_array_equal(ours.intensity[rows["index"]], rows["intensity"])


def test_cubic_calibration(reference):
    for (start, *terms), rows in reference("bruker_cubic").groupby(["ML2", "ML1", "ML3", "cubic", "offset"]):
        assert_allclose(flight_to_mz(rows["tof"].to_numpy() - start, *terms), rows["mz"], rtol=1e-9)


def test_other_formats(shared, reference):
    pytest.importorskip("pyteomics")
    for file, rows in reference("formats_summary").groupby("file"):
        spectra = sp.read(shared / "data/spectra_formats" / file)
        ours = [(len(one), one.mz[0], one.mz[-1], one.intensity.sum()) for one in spectra]
        assert_allclose(ours, rows[["n", "mz_first", "mz_last", "intensity_sum"]], rtol=1e-6)
        assert {one.centroided for one in spectra} == {"centroided" in file or "example" in file}


@pytest.fixture(scope="module")
def seldi(shared):
    return sp.trim(sp.read(shared / "data/seldi_process_test"), 1e-9)


def test_process_stages(reference, seldi):
    level = sp.remove_baseline(seldi, "loess")
    scaled = sp.normalize(sp.trim(level, 1500), "median_sum")
    for number, (_, rows) in enumerate(reference("process_stages").groupby("file")):
        ours = {
            "raw": seldi[number],
            "bslnoff_approx": sp.remove_baseline(seldi[number], "minima"),
            "bslnoff_loess_bw0.1": level[number],
            "bslnoff_loess_bw0.005": sp.remove_baseline(seldi[number], "loess", span=0.005),
            "sigmas": sp.estimate_noise(level[number], "running_mad"),
        }
        for column, spectrum in ours.items():
            assert_close(spectrum.intensity[rows["index"]], rows[column])
        assert_close(sp.smooth(level[number], "moving_average", 5).intensity[rows["index"]], rows["smooth"].clip(0))
        kept = rows.dropna()
        assert_close(scaled[number].intensity[kept["index"] - len(seldi[number])], kept["renorm"])


def test_process_peaks(reference, seldi):
    level = sp.remove_baseline(seldi, "loess")
    for spectrum, (_, rows) in zip(level, reference("process_ispeak").groupby("file"), strict=True):
        for ratio in 0, 0.05, 0.2, 0.5:
            expected = rows["index"][rows["area"] > ratio * rows["area"].max()]
            assert_array_equal(sp.detect_process_peaks(spectrum, area_ratio=ratio).mz, spectrum.mz[expected])
    peaks = sp.detect_process_peaks(sp.normalize(sp.trim(level, 1500), "median_sum"))
    theirs = reference("process_getpeaks")
    assert [float(f"{mz:.6g}") for one in peaks for mz in one.mz] == theirs["Substance.Mass"].tolist()
    assert_close(np.concatenate([one.intensity for one in peaks]), theirs["Intensity"])


def test_process_quality(reference, seldi):
    ours, theirs = sp.quality(seldi), reference("process_quality")
    assert_close(ours[["retained_share", "peak_ratio"]].to_numpy(), theirs[["Retain", "peak"]])
    assert_allclose(ours["signal_share"], theirs["Quality"], atol=1e-5)  # PROcess takes its areas over rounded m/z


def test_process_route(shared, reference):
    theirs, extractor = reference("process_biomarkers", index_col=0), sp.PeakExtractor("process")
    assert_close(extractor.fit_transform(sp.read(shared / "data/seldi_process_test")), theirs)
    assert_allclose(extractor.mz_, theirs.columns.str[1:].astype(float), rtol=5e-6)  # theirs have six digits
