"""Real exports, against the results on which two other readers agreed."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from omicsig import StudyWarning, io

READERS = {
    "maxquant_proteinGroups.txt": io.read_maxquant,
    "diann_report.pg_matrix.tsv": io.read_diann,
    "diann_report.tsv": io.read_diann,
    "spectronaut_long.tsv": io.read_spectronaut,
    "spectronaut_pivot.csv": io.read_spectronaut,
    "fragpipe_combined_protein.tsv": io.read_fragpipe,
    "olink_explore_npx.csv": io.read_olink,
    "bioplex_plate.xls": io.read_bioplex,
    "luminex_xponent.csv": io.read_luminex,
    "GSE51280_series_matrix.txt.gz": io.read_geo,
    "GSE99709_series_matrix.txt.gz": io.read_geo,
    "featurecounts_one_sample.txt": io.read_featurecounts,
    "featurecounts_merged.txt": io.read_featurecounts,
    "all_aml_test.gct": io.read_gct,
    "p100_v13.gct": io.read_gct,
    "alzheimer_csf_cohort.xlsx": io.read_table,
}


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "data" / "formats"


@pytest.fixture(scope="module")
def load(folder):
    expected = json.loads((folder / "expected.json").read_text())
    assert set(expected) == {*READERS, "all_aml_test.cls"}
    return lambda name, **options: (io.read(folder / name, **options), expected[name])


@pytest.mark.parametrize("name", READERS)
def test_values_and_ids(folder, load, name):
    data, expected = load(name)
    X = data.X
    assert X.shape == (expected["n_samples"], expected["n_features"])
    assert X.index[:3].tolist() == expected["first_samples"]
    assert X.columns[:3].tolist() == expected["first_features"]
    assert X.isna().sum().sum() == expected["n_missing"]
    assert np.nansum(X) == pytest.approx(expected["sum"], rel=1e-9)
    for sample, feature, value in expected["cells"]:
        assert np.isnan(X.loc[sample, feature]) if value is None else X.loc[sample, feature] == value
    assert READERS[name](folder / name).X.equals(X)


@pytest.mark.parametrize("name", [name for name in READERS if name != "luminex_xponent.csv"])
def test_half_a_file_is_refused(folder, tmp_path, name):
    content = (folder / name).read_bytes()
    cut = len(content) // 2 if name.endswith(("gz", "xls", "xlsx")) else content.index(b"\n", len(content) // 2) + 9
    (tmp_path / name).write_bytes(content[:cut])
    with pytest.raises(ValueError, match=f"{name} is cut short"):
        io.read(tmp_path / name)


def test_what_was_dropped_is_in_the_summary(load):
    data, expected = load("maxquant_proteinGroups.txt")
    assert f"40 of {expected['n_rows_in_file']} features" in str(data.notes)
    assert all(f"{flag} ({count})" in str(data.notes) for flag, count in expected["n_flagged"].items())
    assert "Left out 40" in repr(data)
    data, expected = load("fragpipe_combined_protein.tsv")
    assert f"of {expected['n_rows_in_file']} features: contaminant ({expected['n_contaminants']})" in str(data.notes)
    data, expected = load("diann_report.tsv")
    assert f"Left out {expected['n_rows_in_file'] - expected['n_rows_kept']} of 300 rows" in str(data.notes)
    X = load("diann_report.tsv", max_q_value=1)[0].X
    assert {"n_features": X.shape[1], "n_missing": X.isna().sum().sum()} == expected["unfiltered"]


def test_olink_flags(load):
    data, expected = load("olink_explore_npx.csv")
    assert data.features["Assay"].tolist() == expected["first_feature_labels"]
    assert all(name in str(data.notes) for name in expected["control_samples"])
    assert data.samples["n_below_lod"].sum() == expected["n_below_lod"]
    assert sorted(data.samples.query("qc_warning").index) == expected["qc_warned_samples"]
    assert load("olink_explore_npx.csv", below_lod="missing")[0].X.isna().sum().sum() == expected["n_below_lod"]


def test_bead_assay_flags(load):
    data, expected = load("bioplex_plate.xls")
    for kind in ("extrapolated", "below_range"):
        sample, analyte, _ = expected["cell_kind_examples"][kind]
        assert data.features[f"n_{kind}"].sum() == expected["cell_kinds"][kind]
        assert analyte in data.samples.loc[sample, kind].split(";")
    assert all(name in str(data.notes) for name in expected["samples_without_values"])
    data, expected = load("luminex_xponent.csv")
    assert data.samples["name"][list(expected["sample_names"])].to_dict() == expected["sample_names"]


@pytest.mark.parametrize("name", ["GSE51280_series_matrix.txt.gz", "GSE99709_series_matrix.txt.gz"])
def test_geo_characteristics(load, name):
    data, expected = load(name)
    first = expected["first_sample_characteristics"]
    assert {key: str(data.samples[key].iloc[0]) for key in first} == first
    complete = {
        key: n for key, n in expected["n_samples_with_characteristic"].items() if key != "mrivolume"
    }  # has "NA"
    assert data.samples[list(complete)].count().to_dict() == complete


def test_annotations(folder, load):
    for name in ("all_aml_test.gct", "p100_v13.gct"):
        data, expected = load(name)
        assert data.features.shape[1] == expected["n_feature_annotations"]
        assert data.samples.shape[1] == expected["n_sample_annotations"]
    data, expected = load("featurecounts_merged.txt")
    assert data.features["Length"][:3].tolist() == expected["first_lengths"]
    assert (data.X == 0).sum().sum() == expected["n_zero"]
    labels, expected = load("all_aml_test.cls")
    data, _ = load("all_aml_test.gct", samples=folder / "all_aml_test.cls", target="class", positive="AML")
    assert data.y.value_counts().to_dict() == expected["counts"]
    assert data.y.tolist() == labels.samples["class"].tolist()
    assert [*data.y[:3], data.y.iloc[-1]] == [*expected["first_labels"], expected["last_label"]]


def test_a_cohort_sheet_keeps_its_clinical_columns_apart(load):
    data, expected = load("alzheimer_csf_cohort.xlsx")
    assert data.samples.columns.tolist() == expected["clinical_columns"]
    for column, counts in expected["counts"].items():
        assert data.samples[column].fillna("").value_counts().to_dict() == counts


def test_the_six_lines_of_the_docs_find_tau(folder, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "reading-tables.md").read_text(encoding="utf-8")
    code = re.search(r"```py\n(import omicsig\n.*?)```", page, re.DOTALL)[1]
    assert len(code.splitlines()) <= 6
    monkeypatch.chdir(folder)
    with pytest.warns(StudyWarning, match="one-sided"):  # Kiel has controls only
        exec(code, namespace := {})
    result = namespace["result"]
    assert len(result.folds) == 4
    assert result.panel["weight"].idxmax().startswith("P10636")
