"""Each tool's export, in a few lines that can be checked by eye."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from omicsig import io
from omicsig._core import table_blocks
from omicsig.io import _long
from omicsig.io._names import run_names

nan = np.nan


def check(data, samples, features, values):
    assert (data.X.index.tolist(), data.X.columns.tolist()) == (samples, features)
    assert_array_equal(data.X, values)


MAXQUANT = """
    Protein IDs|Gene names|Intensity|Intensity 01|Intensity NA|iBAQ|iBAQ peptides|iBAQ 01|iBAQ NA|Decoy|Contaminant
    P1;P2|ALB|3|1|2|9|4|5|0||
    REV__P3||7|3|4|9|4|6|7|+|
    CON__P4|KRT1|5|5|0|9|4|8|9||+
"""


def test_maxquant_falls_back_on_raw_intensities_and_says_so(save):
    data = io.read(save(MAXQUANT))
    check(data, ["01", "NA"], ["P1;P2"], [[1], [2]])
    assert "no LFQ" in repr(data)


def test_maxquant_options(save):
    data = io.read_maxquant(save(MAXQUANT), quantity="ibaq", keep_contaminants=True)
    check(data, ["01", "NA"], ["P1;P2", "CON__P4"], [[5, 8], [nan, 9]])
    assert data.features["contaminant"].tolist() == [False, True]


def test_maxquant_without_flags_goes_by_prefixes(save):
    path = save("Protein IDs|LFQ intensity a\nP1|1\nREV__P2|2\nCON__P3|3")
    check(io.read(path), ["a"], ["P1"], [[1]])
    check(io.read(path, keep_contaminants=True), ["a"], ["P1", "CON__P3"], [[1, 3]])


def test_maxquant_totals_of_labelled_experiments_are_no_samples(save):
    channels = "|".join(f"Reporter intensity corrected {name}" for name in ["1", "2", "1 a", "2 a"])
    check(io.read(save(f"Protein IDs|Intensity a|{channels}\nP1|9|8|7|1|2")), ["1 a", "2 a"], ["P1"], [[1], [2]])
    labels = "|".join(f"Intensity {name}" for name in ["L", "H", "a", "L a", "H a"])
    check(io.read(save(f"Protein IDs|Ratio H/L|{labels}\nP1|2|9|8|3|1|2")), ["L a", "H a"], ["P1"], [[1], [2]])


def test_fragpipe_takes_one_quantity_per_sample(save):
    path = save("""
        Protein|Protein ID|Combined Spectral Count|a Spectral Count|a Intensity|a MaxLFQ Intensity
        contam_sp_P1|P1|1|1|2|3
        sp_P1|P1|0|0|5|6
        rev_sp_P2|P2|7|7|8|9
    """)
    check(io.read(path), ["a"], ["P1"], [[6]])
    check(io.read_fragpipe(path, quantity="Intensity", keep_contaminants=True), ["a"], ["contam_P1", "P1"], [[2, 5]])
    check(io.read(path, quantity="Spectral Count"), ["a"], ["P1"], [[0]])
    old = save("Protein ID|a Total Intensity|a Unique Intensity|a Razor Intensity\nP1|3|1|2")
    check(io.read(old), ["a"], ["P1"], [[2]])


def test_diann_matrix_skips_its_numeric_annotations(save):
    path = save(
        "Protein.Group|Genes|N.Sequences|N.Proteotypic.Sequences|C:\\x\\a.d|/y/b.mzML.dia\nP1|G|4|3|0|2.5\nTotal||4|3|0|2.5"
    )
    check(io.read(path), ["a", "b"], ["P1"], [[nan], [2.5]])


def test_run_names_keep_the_folders_that_tell_them_apart():
    paths = ["/x/day1/a.raw", "/x/day2/a.raw", "D:\\b.v2.wiff", "/x/c.d/"]
    assert run_names(paths) == ["day1/a", "day2/a", "b.v2", "c"]


REPORT = pd.DataFrame(
    [
        ["r1", "P1", "AAK2", 10.0, 1.0, 0.001, 0.001, 0],
        ["r1", "P1", "CCK2", 10.0, 2.0, 0.001, 0.001, 0],
        ["r1", "P2", "DDK2", 20.0, 3.0, 0.5, 0.001, 0],
        ["r2", "P2", "DDK2", 30.0, 4.0, 0.001, 0.001, 0],
        ["r2", "P3", "EEK2", 40.0, 5.0, 0.001, 0.001, 1],
        ["r2", "P1", "AAK2", 0.0, 6.0, 0.001, 0.001, 0],
        ["r2", "", "FFK2", 50.0, 7.0, 0.001, 0.001, 0],
    ],
    columns=[
        "Run",
        "Protein.Group",
        "Precursor.Id",
        "PG.MaxLFQ",
        "Precursor.Normalised",
        "Q.Value",
        "PG.Q.Value",
        "Decoy",
    ],
)


@pytest.mark.parametrize("kind", ["text", "text in pieces", "parquet"])
def test_diann_report_takes_a_protein_once(tmp_path, monkeypatch, kind):
    path = tmp_path / "report"
    REPORT.to_parquet(path) if kind == "parquet" else REPORT.to_csv(path, sep="\t", index=False)
    if kind == "text in pieces":
        monkeypatch.setattr(table_blocks, "_MOST_BLOCK", 30)
    data = io.read(path)
    check(data, ["r1", "r2"], ["P1", "P2"], [[10, nan], [nan, 30]])
    assert "Q.Value > 0.01 (1), decoy (1)" in str(data.notes)
    precursors = io.read_diann(path, quantity="Precursor.Normalised")
    assert precursors.X.loc["r1"].dropna().to_dict() == {"AAK2": 1, "CCK2": 2}


def test_spectronaut(save):
    long = save("""
        R.FileName|PG.ProteinGroups|PG.Quantity|EG.IsDecoy
        a|P1|64,8|False
        a|P1|64,8|False
        a|P2|1|True
        b|P1|3,5E-09|False
    """)
    check(io.read(long), ["a", "b"], ["P1"], [[64.8], [3.5e-9]])
    pivot = save("PG.ProteinGroups,[1] a.raw.PG.Qvalue,[1] a.raw.PG.Quantity,[3] b.d.PG.Quantity\nP1,0.1,Filtered,2")
    check(io.read(pivot), ["a", "b"], ["P1"], [[nan], [2]])


def test_olink_long_sets_controls_aside_before_ids_are_checked(tmp_path):
    rows = [
        ["s1", "SAMPLE", "OID1", "assay", "p1", -0.5, "PASS"],
        ["s1", "SAMPLE", "OID9", "ext_ctrl", "p1", 9.0, "PASS"],
        ["PC", "PLATE_CONTROL", "OID1", "assay", "p1", 1.0, "PASS"],
        ["PC", "PLATE_CONTROL", "OID1", "assay", "p2", 2.0, "PASS"],
        ["CONTROL_7", "SAMPLE", "OID1", "assay", "p2", 0.0, "WARN"],
    ]
    columns = ["SampleID", "SampleType", "OlinkID", "AssayType", "PlateID", "NPX", "SampleQC"]
    pd.DataFrame(rows, columns=columns).to_parquet(tmp_path / "npx.parquet")
    data = io.read(tmp_path / "npx.parquet")
    check(data, ["s1", "CONTROL_7"], ["OID1"], [[-0.5], [0]])
    assert data.batches.tolist() == ["p1", "p2"]
    assert data.samples["qc_warning"].tolist() == [False, True]
    kept = io.read_olink(tmp_path / "npx.parquet", keep_controls=True)
    assert kept.X["OID1"].to_dict() == {"s1": -0.5, "PC (p1)": 1, "PC (p2)": 2, "CONTROL_7": 0}


def test_olink_wide_workbook(save_workbook):
    rows = [
        ["Study", "NPX Manager"],
        ["NPX data"],
        ["Panel", "Cardio", "Immune", "Cardio", "Immune", "Cardio", "Immune", "Cardio"],
        ["Assay", "IL6", "IL6", "Plate ID", "Plate ID", "QC Warning", "QC Warning", "QC Deviation from median"],
        ["Uniprot ID", "P05231", "P05231", None, None, None, None, "Inc Ctrl"],
        ["OlinkID", "OID1", "OID2"],
        [],
        ["001", 1.5, -0.25, "c1", "i1", "Pass", "Warning", 0.1],
        ["CONTROL_1", 7, 7, "c1", "i1", "Pass", "Pass", 0.1],
        [2, "No Data", 3, "c2", "i1", "Pass", "Pass", 0.1],
        [],
        ["LOD", 1, 0],
        ["Missing Data freq.", "0%", "50%"],
    ]
    data = io.read(save_workbook({"NPX Data": rows}))
    check(data, ["001", "2"], ["OID1", "OID2"], [[1.5, -0.25], [nan, 3]])
    assert data.samples.to_dict("list") == {
        "n_below_lod": [1, 0],
        "qc_warning": [True, False],
        "PlateID": ["c1 + i1", "c2 + i1"],
    }
    assert data.features["UniProt"].tolist() == ["P05231", "P05231"]


def test_bioplex_flags_and_replicate_wells(save_workbook):
    def sheet(analyte, cells):
        wells = [("S1", "A1", None), ("X1", "B1", "001"), ("X1", "B2", "001"), ("X2", "C1", None)]
        rows = [[analyte, *well, 5, cell] for well, cell in zip(wells, cells, strict=True)]
        return [["File Name: x"], [], ["Analyte", "Type", "Well", "Description", "FI", "Obs Conc"], *rows, [], ["***"]]

    sheets = {"IL-12(p70) (75)": [99, "*3.5", 4.5, "OOR <"], "TNF (36)": [99, "---", 2, "OOR >"]}
    data = io.read(
        save_workbook({"Notes": [["a", "b"]]} | {name: sheet(name, cells) for name, cells in sheets.items()})
    )
    check(data, ["001", "X2"], ["IL-12(p70)", "TNF"], [[4, 2], [nan, nan]])
    assert data.samples.loc["X2", ["below_range", "above_range"]].tolist() == ["IL-12(p70)", "TNF"]


XPONENT = """
    Program,xPONENT,,MAGPIX
    Date,26.mar

    DataType:,Median
    Location,Sample,IL6,TNF,Total Events
    "1(1,A1)",Blank,1,2,99
    "2(1,B1)",p1,3,NaN,99
    "3(1,C1)",p1,5,6,99
    ,,,,
    DataType:,Count
    Location,Sample,IL6,TNF,Total Events
    "1(1,A1)",Blank,50,49,99
    "2(1,B1)",p1,99,0,99
    "3(1,C1)",p1,50,49,99

    -- CRC --
"""


def test_xponent_wells_of_one_name_are_one_subject(save):
    sheet = save("sample,state\np1,1", "sheet.csv")
    data = io.read(save(XPONENT), samples=sheet, unmatched="drop", target="state")
    check(data, ["B1", "C1"], ["IL6", "TNF"], [[3, nan], [5, 6]])
    assert (data.groups.tolist(), data.y.tolist()) == (["p1", "p1"], [1, 1])
    assert data.samples["min_bead_count"].tolist() == [0, 49]


GEO = """
    !Series_title|"Two
    lines"
    !Sample_title|"a"|"b"
    !Sample_geo_accession|"GSM1"|"GSM2"
    !Sample_status|"Public"|"Public"
    !Sample_characteristics_ch1|"age: 61"|"status: ill: very"
    !Sample_characteristics_ch1|"status: well"|""
    !series_matrix_table_begin
    "ID_REF"|"GSM1"|"GSM2"
    "020"|0|null
    !series_matrix_table_end
"""


def test_geo_files_each_characteristic_under_its_own_key(save):
    data = io.read(save(GEO))
    check(data, ["GSM1", "GSM2"], ["020"], [[0], [nan]])
    assert data.samples["status"].tolist() == ["well", "ill: very"]
    assert_array_equal(data.samples["age"], [61, nan])


def test_a_sequencing_series_is_the_sheet_of_its_supplementary_counts(save):
    series = save(GEO.replace('"020"|0|null', ""))
    assert "supplementary" in repr(io.read(series))
    data = io.read(save("gene,b,a\nTP53,1,2", "counts.csv"), samples=series, target="status", positive="well")
    assert data.y.to_dict() == {"b": "ill: very", "a": "well"}


def test_featurecounts_files_are_joined_by_gene(save):
    header = "# Program:featureCounts\nGeneid|Chr|Start|End|Strand|Length|gene_name|"
    first = save(header + "x/a.bam\ng1|1;1|1;5|3;9|+;+|8|A|0\ng2|2|1|4|-|4|B|7", "a.txt")
    second = save(header + "x/b.bam\ng2|2|1|4|-|4|B|2\ng1|1;1|1;5|3;9|+;+|8|A|1", "b.txt")
    data = io.read([first, second])
    check(data, ["a", "b"], ["g1", "g2"], [[0, 7], [1, 2]])
    assert data.features.to_dict("list") == {"Length": [8, 4], "gene_name": ["A", "B"]}


GCT = "#1.3\n1|3|1|1\nid|symbol|a|b b|c\ndose|-666|1|-666|3\np1|TP53|0|1|2"


@pytest.mark.parametrize("labels", ["1 0 1", "ill well ill"])
def test_gct_with_cls(save, labels):
    data = io.read(save(GCT), samples=save(f"3 2 1\n# well ill\n{labels}", "x.cls"), target="class", positive="ill")
    check(data, ["a", "b b", "c"], ["p1"], [[0], [1], [2]])
    assert data.y.tolist() == ["ill", "well", "ill"]
    assert_array_equal(data.samples["dose"], [1, nan, 3])


def test_a_cls_file_must_label_every_sample(save):
    with pytest.raises(ValueError, match="x.cls has 2 labels for 3 samples"):
        io.read(save(GCT), samples=save("2 2 1\n# well ill\n0 1", "x.cls"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("Sequence|Proteins|Protein group IDs|LFQ intensity a\nAAK|P1|0|1", {}, "Read proteinGroups.txt"),
        ("Protein.Group|Precursor.Id|a.raw\nP1|AAK2|1", {}, "matrix of precursors"),
        ("File.Name|Precursors.Identified\na.raw|1", {}, "DIA-NN's statistics"),
        ("Peptide Sequence|Protein ID|Entry Name|a Intensity\nAAK|P1|X|1", {}, "Read combined_protein.tsv"),
        ("Status|a.bam\nAssigned|1", {}, "summary of featureCounts"),
        ("^SERIES = GSE1\n!Series_title = x", {}, "SOFT"),
        ('<?xml version="1.0"?>\n<mzML>', {}, "no table"),
        ("Dear colleague\nhere are the data", {}, "none of the formats"),
        ("gene|a\nTP53|1", {"format": "maxquant"}, "no column 'Protein IDs'; its columns are 'gene', 'a'"),
        (
            MAXQUANT,
            {"quantity": "LFQ intensity"},
            "no quantity 'LFQ intensity'. Choose quantity= from 'Intensity', 'iBAQ'",
        ),
        ("Protein IDs|Majority protein IDs|Intensity\nP1|P1|1", {}, "No column gives values per sample"),
        ("Protein IDs|LFQ intensity a|LFQ intensity a\nP1|1|2", {}, "more than one column named 'LFQ intensity a'"),
        ("Protein.Group|a.raw|a.d\nP1|1|2", {}, "repeats the sample ids 'a'"),
        ("Protein IDs|LFQ intensity a", {}, "no values to read"),
        ("Run|Protein.Group|PG.MaxLFQ\na|P1|1\na|P1|2", {}, "sample 'a' two values of 'PG.MaxLFQ' for 'P1'"),
        ("Run|Protein.Group|PG.MaxLFQ|Q.Value\na|P1|1|0.5", {}, "no values to read.*Left out 1 of 1 row"),
        ("SampleID;Index;OlinkID;NPX", {}, "a header but no rows"),
        ("Protein.Group|a.raw|b.raw\nP1|low|2", {}, "'low' in column 'a.raw', row 'P1'"),
        ("SampleID;OlinkID;NPX\na;OID1;1", {"below_lod": "missing"}, "no limit of detection"),
        (XPONENT, {"quantity": "Result"}, "Choose quantity= from 'Median', 'Count'"),
        (XPONENT[: XPONENT.index(",6,99")], {}, "cut short in the row of well"),
        (GEO.replace("!series_matrix_table_end", ""), {}, "cut short"),
        (GCT.replace("1|3|1|1", "2|3|1|1"), {}, "announces 2 features and 3 samples, but holds 1 and 3"),
    ],
    ids=range(23),
)
def test_the_wrong_file_is_named_with_what_was_found(save, text, options, cause):
    with pytest.raises(ValueError, match=f"export.txt .*{cause}"):
        io.read(save(text), **options)


def test_a_misspelt_option_is_refused(save):
    with pytest.raises(TypeError, match="'taget' is neither a role nor an option.*'quantity'"):
        io.read(save(MAXQUANT), taget="x")


def test_xponent_plates_are_stacked_though_their_wells_repeat(save):
    data = io.read([save(XPONENT, "day1.csv"), save(XPONENT.replace("p1", "p2"), "day2.csv")], batch="file")
    assert data.groups[["day1 B1", "day1 C1", "day2 B1"]].tolist() == ["p1", "p1", "p2"]
    assert data.batches.tolist() == ["day1"] * 3 + ["day2"] * 3


def test_a_long_table_that_is_read_in_many_pieces_is_whole_and_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(table_blocks, "_MOST_BLOCK", 200)
    monkeypatch.setattr(_long, "_PIECES_AT_ONCE", 3)
    monkeypatch.setattr(_long, "_ROWS_AT_ONCE", 7)
    rng, path = np.random.default_rng(0), tmp_path / "npx.csv"
    pairs = pd.MultiIndex.from_product([[f"s{i}" for i in range(20)], [f"OID{j}" for j in range(15)]])
    rows = pairs.to_frame(False, ["SampleID", "OlinkID"]).assign(NPX=rng.integers(99, size=300), LOD=30)
    rows = rows.assign(PlateID="plate " + rows["SampleID"].str[-1]).sample(250, random_state=0)
    pd.concat([rows, rows[:5]]).to_csv(path, index=False)
    data = io.read(path)
    expected = rows.pivot(index="SampleID", columns="OlinkID", values="NPX")
    expected = expected.loc[rows["SampleID"].unique(), rows["OlinkID"].unique()]
    check(data, expected.index.tolist(), expected.columns.tolist(), expected.to_numpy())
    assert data.samples["n_below_lod"].tolist() == (expected < 30).sum(axis=1).tolist()
    assert data.batches.tolist() == ("plate " + expected.index.str[-1]).tolist()
    pd.concat([rows, rows[:1].assign(NPX=100)]).to_csv(path, index=False)
    with pytest.raises(ValueError, match=f"sample '{rows.iloc[0, 0]}' two values of 'NPX'"):
        io.read(path)
