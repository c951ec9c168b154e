import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from omicsig import StudyWarning, io
from omicsig._core import table_blocks

X = pd.DataFrame({"CRP": [1.5, 0, 3], "IL6": [1234.25, np.nan, 7]}, index=pd.Index(["001", "1", "NA"], name="sample"))
LAYOUTS = {
    "rows": "sample,CRP,IL6\n001,1.5,1234.25\n1,0,\nNA,3,7",
    "rows, id last": "CRP,IL6,Sample ID\n1.5,1234.25,001\n0,n/a,1\n3,7,NA",
    "rows, by patient": "Patient;CRP;IL6\n001;1,5;1.234,25\n1;0;\nNA;3;7",
    "rows, units and total": "id,CRP,IL6\n,mg/L,pg/mL\n001,1.5,1234.25\n1,0,\nNA,3,7\nTotal,4.5,1241.25",
    "rows, from R": '"CRP" "IL6"\n"001" 1.5 1234.25\n"1" 0 NA\n"NA" 3 7',
    "rows, remark": "sample,CRP,IL6\n001,1.5,1234.25\n1,0,\nNA,3,7\n* measured twice",
    "rows, numbered by pandas": ",sample,CRP,IL6\n0,001,1.5,1234.25\n1,1,0,\n2,NA,3,7",
    "columns, numbered by pandas": ",gene,001,1,NA\n0,CRP,1.5,0,3\n1,IL6,1234.25,,7",
    "columns, bare header": "ID,001,1,NA\nCRP,1.5,0,3\nIL6,1234.25,,7",
    "columns": "Protein,001,1,NA\nCRP,1.5,0,3\nIL6,1234.25,,7",
    "columns, annotated": "gene,Description,Length,001,1,NA\nCRP,acute,224,1.5,0,3\nIL6,,212,1234.25,,7",
    "columns, with classes": "Sample,001,1,NA\nLabel,ill,well,ill\nCRP,1.5,0,3\nIL6,1234.25,,7",
    "long": "sample,protein,value\n001,CRP,1.5\n001,IL6,1234.25\n1,CRP,0\nNA,crp,3\nNA,IL6,7",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_table(save, layout):
    assert_frame_equal(io.read(save(LAYOUTS[layout])).X, X)


def test_excel_and_parquet(save_workbook, tmp_path):
    rows = [
        ["Plate 1"],
        [],
        [None, "sample", "CRP", "IL6"],
        [None, "001", 1.5, 1234.25],
        [None, 1, 0],
        [None, "NA", 3, "7"],
    ]
    book = save_workbook({"Empty": [], "Read me": [["Measured in May"]], "Values": rows})
    assert_frame_equal(io.read(book).X, X)
    assert "on sheet 'Values'" in repr(io.read(book))
    with pytest.raises(ValueError, match="no sheet 'Data'; its sheets are 'Empty', 'Read me', 'Values'"):
        io.read(book, sheet="Data")
    X.to_parquet(tmp_path / "x.parquet")
    assert_frame_equal(io.read(tmp_path / "x.parquet").X, X)


def test_ids_tell_the_layout_where_the_header_does_not(save):
    assert io.read(save(",ab,cd\nENSG00000141510,1,2")).X.shape == (2, 1)
    assert io.read(save(",GSM1,GSM2\nTP53,1,2")).X.shape == (2, 1)
    unclear = save(",ab,cd\nef,1,2")
    assert "pass layout='samples_in_columns'" in str(io.read(unclear).notes)
    assert io.read_table(unclear, layout="samples_in_columns").X.shape == (2, 1)
    assert io.read(unclear, samples=save("id,age\nab,1\ncd,2", "sheet.csv")).X.shape == (2, 1)


def test_a_tall_parquet_table_is_taken_as_a_tall_text_table_is(tmp_path):
    table = pd.DataFrame(np.arange(1200.0).reshape(600, 2), [f"x{i}" for i in range(600)], ["ab", "cd"])
    table.to_parquet(tmp_path / "x.parquet")
    assert_frame_equal(io.read(tmp_path / "x.parquet").X, table.T.rename_axis("sample"))
    table.T.rename_axis("sample").to_parquet(tmp_path / "x.parquet")
    assert_frame_equal(io.read(tmp_path / "x.parquet").X, table.T.rename_axis("sample"))


def test_a_number_that_stands_for_a_gap_is_missing_however_it_is_spelt(save, tmp_path):
    X.fillna(-999).to_parquet(tmp_path / "x.parquet")
    for path in (tmp_path / "x.parquet", save(X.fillna(-999).to_csv())):
        assert_frame_equal(io.read(path, missing=["-999"]).X, X)


def test_clinical_columns_never_become_features(save):
    path = save("sample,Age,_tau,ward,ill,dose,creatinine,CRP,BMI1\na,61,3,x,1,5,9,1,2\nb,70,4,y,0,6,8,3,4")
    data = io.read(path, target="ill", covariates=["dose"], clinical=["creatinine"])
    assert data.X.columns.tolist() == ["CRP", "BMI1"]
    assert data.samples.columns.tolist() == ["Age", "_tau", "ward", "ill", "dose", "creatinine"]
    assert io.read(path, features=["Age", "CRP"]).X.columns.tolist() == ["Age", "CRP"]


def test_odd_names_among_accessions_are_clinical(save):
    path = save("sample,ill,tau,P02768,P01024,Q9Y6N7,O43173\na,1,3,1,2,3,4\nb,0,4,5,6,7,8")
    assert io.read(path, target="ill").samples.columns.tolist() == ["ill", "tau"]


def test_a_copy_of_a_sheet_column_is_clinical_but_a_namesake_is_measured(save):
    sheet = save("sample,tau,HER2\na,3,1\nb,4,0", "sheet.csv")
    data = io.read(save("sample,tau,HER2,CRP\na,3,9.5,1\nb,4,2.5,2"), samples=sheet)
    assert data.X.columns.tolist() == ["HER2", "CRP"]


def test_a_subject_column_is_the_id_only_while_it_does_not_repeat(save):
    assert io.read(save("patient,CRP\n01,1\n1,2"), subject="patient").X.index.tolist() == ["01", "1"]
    data = io.read(save("patient,CRP\n01,1\n1,2\n01,3"), subject="patient")
    assert data.groups.to_dict() == {"0": "01", "1": "1", "2": "01"}


def test_a_targeted_assay_keeps_its_fragments_and_their_proteins(save):
    path = save("""
        Replicate Name,Condition,Protein,Peptide,Fragment Ion,Area,Retention Time
        a,ill,P1,AAK,y3,1,5.1
        a,ill,P1,AAK,y4,2,5.1
        b,well,P1,AAK,y4,3,5.2
    """)
    data = io.read(path, target="condition", positive="ill")
    assert data.X.loc["a"].to_dict() == {"P1|AAK|y3": 1, "P1|AAK|y4": 2}
    assert data.features["Protein"].tolist() == ["P1", "P1"]
    assert data.y.tolist() == ["ill", "well"]
    with pytest.raises(ValueError, match="two values of 'Area' for 'P1'.*feature_id="):
        io.read(path, feature_id="Protein")


@pytest.mark.parametrize("spoilt", ["2-Sep", "Sep-02", "02. Sep", "45537", datetime.date(2024, 9, 2)])
def test_gene_names_turned_into_dates_are_named(save_workbook, spoilt):
    path = save_workbook({"x": [["gene", "a"], ["DEC1", 1], ["SEPT9", 2], [spoilt, 3]]})
    with pytest.warns(StudyWarning, match=f"into dates: '{spoilt}'\\."):
        assert str(spoilt) in str(io.read(path).notes)


def test_options_are_the_ways_out_of_refusals(save):
    path = save("gene,a,b\nTP53,<LOD,1\nTP53,2,3")
    assert io.read(path, missing="<LOD", repeats="number").X.loc["b"].to_dict() == {"TP53": 1, "TP53 (2)": 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,CRP\na,1\nb,2\na,3", "repeats the sample ids 'a'"),
        ("gene,a\n1-Mar,1\n1-Mar,2", "repeats the feature ids '1-Mar'.*into dates"),
        ("S1,S2,S3\n1.5,2.5,3.5\n4.5,5.5,6.5", "no column of feature ids: 'S1' seems to be a sample"),
        ("sample,CRP,CRP\na,1,2", "more than one column named 'CRP'"),
        ("sample,CRP\na,1\n,2", "no id for sample number 2"),
        ("sample,CRP,IL6\na,<0.5,1\nb,2,1", "'<0.5' in column 'CRP', row 'a', which is not a number"),
        ("sample,CRP,\na,1,2\nb,3,4", "numbers but no name in column 3"),
        ("sample;CRP\na;1.234\nb;12", "point could mark decimals or thousands"),
        ("sample,protein,light,heavy\na,P1,1,2\na,P2,3,4", "Choose quantity= from 'light', 'heavy'"),
        ("sample,diagnosis\na,AD", "pass it as samples="),
    ],
)
def test_an_unclear_table_is_refused(save, text, cause):
    with pytest.raises(ValueError, match=f"export.txt .*{cause}"):
        io.read(save(text))


def test_a_stray_cell_far_out_in_a_workbook_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD10000"] = "sample", "stray"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="book.xlsx has a sheet that reaches to cell XFD10000"):
        io.read(tmp_path / "book.xlsx")


def test_follow_up_columns_do_not_become_features(tmp_path):
    outcomes = ["OS", "OS.time", "PFS_months", "DFS (days)", "os_event", "rfs_days", "vital_status", "relapse_time"]
    genes = ["OS9", "EFS", "OSM", "PATZ1", "TIMELESS"]
    table = pd.DataFrame(np.arange(28).reshape(2, 14), columns=["PatNr", *outcomes, *genes])
    table.to_csv(tmp_path / "cohort.csv", index=False)
    data = io.read(tmp_path / "cohort.csv")
    assert (data.X.index.tolist(), data.X.columns.tolist()) == (["0", "14"], genes)
    assert data.samples.columns.tolist() == outcomes


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("5.1,2.3,7.7\n4.2,5.9,6.1\n7.3,8.2,9.4\n", "has no header"),
        ("Dear colleague\nthank you, once more\nGoodbye\n", "is in none of the formats"),
    ],
)
def test_text_that_is_no_named_table_is_refused(tmp_path, content, cause):
    (tmp_path / "file.csv").write_text(content)
    with pytest.raises(ValueError, match=f"file.csv .*{cause}"):
        io.read(tmp_path / "file.csv")


def test_rising_numbers_may_name_the_columns(tmp_path):
    (tmp_path / "peaks.csv").write_text("2009.1,2013.9,2020.5\n4.2,5.9,6.1\n7.3,8.2,9.4\n")
    assert io.read(tmp_path / "peaks.csv").X.shape == (2, 3)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_wide_parquet_table_in_row_groups_is_whole_and_its_faults_are_named(tmp_path, transposed):
    ids, genes = pd.Index([f"S{i}" for i in range(40)], name="sample"), pd.Index([f"g{j}" for j in range(1200)])
    expected = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 1200)), ids, genes).mask(lambda x: x > 2)
    table = expected.T.rename_axis("gene") if transposed else expected.copy()
    table.to_parquet(tmp_path / "x.parquet", row_group_size=17)
    assert_frame_equal(io.read(tmp_path / "x.parquet").X, expected)
    table[column := table.columns[-3]] = ["1.5"] * 30 + ["high"] * (len(table) - 30)
    table.to_parquet(tmp_path / "x.parquet", row_group_size=17)
    with pytest.raises(ValueError, match=f"'high' in column '{column}', row '{table.index[30]}'"):
        io.read(tmp_path / "x.parquet")


def test_text_that_several_threads_parse_keeps_its_order(save, monkeypatch):
    monkeypatch.setattr(table_blocks, "_LEAST_BLOCK", 500)
    monkeypatch.setattr(table_blocks, "_BLOCK_PER_COLUMN", 1)
    monkeypatch.setattr(table_blocks.pa, "cpu_count", lambda: 4)
    table = pd.DataFrame(np.arange(3000.0).reshape(-1, 3), [f"gene{j}" for j in range(1000)], ["S1", "S2", "S3"])
    data = io.read(save(table.assign(about="two\nlines").to_csv(index_label="gene")))
    assert_frame_equal(data.X, table.T.rename_axis("sample"))
    assert set(data.features["about"]) == {"two\nlines"}


WIDE = pd.DataFrame(
    np.random.default_rng(0).normal(size=(30, 1100)).round(4),
    pd.Index([f"S{i}" for i in range(30)], name="sample"),
    [f"gene{j}" for j in range(1100)],
).mask(lambda values: values > 1)


@pytest.mark.parametrize(
    "spelling",
    [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "na_rep": "NA"}, {"quoting": 1}, {"quoting": 2}, {"na_rep": "-"}],
    ids=str,
)
@pytest.mark.parametrize("remark", ["fine", 'a "b", c; d', "two\nlines"])
@pytest.mark.parametrize("block", [10_000, 2**22])
def test_wide_rows_read_as_narrow_ones_do(save, monkeypatch, spelling, remark, block):
    monkeypatch.setattr(table_blocks, "_LEAST_BLOCK", block)
    monkeypatch.setattr(table_blocks, "_BLOCK_PER_COLUMN", 1)
    about = pd.DataFrame({"remark": ["none"] * 25 + [remark] * 5, "age": range(30)}, WIDE.index)
    table = pd.concat([WIDE.iloc[:, :2], about, WIDE.iloc[:, 2:]], axis=1)
    data = io.read(save(table.to_csv(**spelling).replace("\nS20", "\n\nS20")))
    assert_frame_equal(data.X, WIDE)
    assert_frame_equal(data.samples, about)


def test_a_wide_row_with_a_cell_too_few_is_refused_though_another_has_one_too_many(save):
    lines = WIDE.fillna(0).to_csv().splitlines()
    lines[20], lines[21] = lines[20].rpartition(",")[0], lines[21] + ",1"
    with pytest.raises(ValueError, match=r"1100 cells in row 21 \('S19'\)"):
        io.read(save("\n".join(lines)))
