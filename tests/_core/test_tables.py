import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from omicsig._core import table_blocks, table_files
from omicsig._core.spreadsheet import csv_text, write_csv
from omicsig._core.tables import Table, read_table

CLEAN = "id,weight,site,n\n001,1.5,Köln,3\nNA,1234.25,Bonn,4\n1e5,,Bonn,5\n"
EXPECTED = pd.DataFrame(
    {"id": ["001", "NA", "1e5"], "weight": [1.5, 1234.25, np.nan], "site": ["Köln", "Bonn", "Bonn"], "n": [3, 4, 5]}
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\xa0234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": "Study 7, second export\n\n" + CLEAN,
    "padded title": "Study 7,,,\n,,,\nExported,2024-01-31,,\n" + CLEAN,
    "group names": "Patient,,Clinic,Visits\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\nNA", "\n\n,,,\n  \nNA") + ",,,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "stray spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("id,weight", "ID,Weight"),
    "split accents": CLEAN.replace("ö", "o\u0308"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "quotes after spaces": CLEAN.replace(",Bonn", ', "Bonn"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(save, variant):
    assert_frame_equal(read_table(save(SAVED_AS[variant]), text=["id"], numbers=["weight"]), EXPECTED)


@pytest.mark.parametrize("variant", sorted(set(SAVED_AS) - {"header case"}))
def test_the_header_is_found_without_knowing_its_names(save, variant):
    table = Table(save(SAVED_AS[variant]))
    labels, values = table.matrix(table.positions(["id"]), table.positions(["weight", "n"]))
    assert labels.iloc[:, 0].tolist() == ["001", "NA", "1e5"]
    assert_array_equal(values, EXPECTED[["weight", "n"]])


@pytest.mark.parametrize("block", [1, 20, 10_000])
def test_cells_come_back_exactly_wherever_a_block_ends(save, monkeypatch, block):
    monkeypatch.setattr(table_blocks, "_MOST_BLOCK", block)
    rng = np.random.default_rng(0)
    remarks = rng.choice(["plain", "a, b", "one\ntwo\nthree", 'say "so"', "NA"], 300)
    table = pd.DataFrame({"id": [f"s{i}" for i in range(300)], "remark": remarks, "weight": rng.lognormal(0, 9, 300)})
    table.loc[250], table.loc[280] = ["s250", "plain", np.nan], ["s280", 'a 5" cut', 1.5]
    text = table.to_csv(index=False).replace("s250,plain,", "s250,plain,#N/A").replace('"a 5"" cut"', 'a 5" cut')
    labels, values = Table(save(text)).matrix([0, 1], [2])
    assert_array_equal(labels, table[["id", "remark"]])
    assert_array_equal(values[:, 0], table["weight"])


def test_an_open_quote_in_the_last_column_does_not_swallow_the_rows_below(save):
    with pytest.raises(ValueError, match="quotation mark that is never closed"):
        read_table(save("id,remark\n" + "a,b\n" * 200 + 'c,"d\ne,f\n'))


def test_an_instruments_export_may_leave_out_last_cells_but_not_add_any(save):
    lines = "id\tx\ty\n" + "a\t1\t2\n" * 200
    assert_array_equal(Table(save(lines + "b\t3\n"), strict=False).matrix([0], [1, 2])[1][-1], [3, np.nan])
    with pytest.raises(ValueError, match=r"4 cells in row 202 \('b'\) but 3"):
        Table(save(lines + "b\t\t3\t4\n"), strict=False).matrix([0], [1, 2])


def test_a_zip_of_one_table_is_that_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "table.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", CLEAN)
    assert_frame_equal(read_table(tmp_path / "table.zip", text=["id"]), EXPECTED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (",,\n,,\n", "is empty"),
        ("id,weight\n", "no rows"),
        (np.random.default_rng(0).bytes(2000), "binary file"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN[:-9], "cut short"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (CLEAN.replace("Bonn,4", '"Bonn,4'), "quotation mark"),
        (CLEAN.replace("1.5", "1,5"), r"5 cells in row 2 \('001'\) but 4"),
        (CLEAN.replace("1.5,", ""), r"3 cells in row 2 \('001'\) but 4"),
        (CLEAN.replace("1.5", "about 2"), "'about 2' in column 'weight', row '001', which is not a number"),
        (CLEAN.replace("site", "n"), "more than one column named 'n'"),
        (CLEAN.replace("weight", "mass"), "no column 'weight'; its columns are 'id', 'mass'"),
        ("id\tweight\na\t1,234\n", "could be 1.234 or 1234"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(save, content, cause):
    with pytest.raises(ValueError, match=f"table.csv .*{cause}"):
        read_table(save(content), text=["id"], numbers=["weight"])


def test_the_decimal_mark_settles_a_number_that_reads_two_ways(save):
    path = save("id\tweight\na\t1,234\n")
    assert read_table(path, decimal=",")["weight"].item() == 1.234
    assert read_table(path, decimal=".")["weight"].item() == 1234


def test_a_file_that_unpacks_without_bound_is_refused(save, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_UNPACKED_BYTES", 1_000_000)
    with pytest.raises(ValueError, match="unpacks to more than 1 MB"):
        read_table(save(gzip.compress(b"id,weight\n" + b"a,1\n" * 1_000_000)))


@pytest.mark.parametrize(
    "content",
    [
        "1999.5 306\n2000.25  334\n",
        "1999,5 306\n2000,25 334\n",
        "# m/z   \tintensity \n1999.5  \t306.0\n2000.25  \t334\n",
        "M/Z, Intensity\n1999.5, 306\n2000.25, 334",
        "Plate 3 spot A1\nmass;height\n1999,5;306\n2000,25;334\n",
    ],
)
def test_the_separator_is_found_among_bare_numbers(save, content):
    table = Table(save(content))
    table.set_header(len(table.head) - 3, ["", ""])
    assert_array_equal(table.matrix([], [0, 1])[1], [[1999.5, 306], [2000.25, 334]])


def test_formulas_stay_text_and_come_back_the_same(tmp_path):
    texts = ["=SUM(A1)", "+1 cell", "-x", "@home", "'=quoted", "'tis", 'say "a, b"', "two\nlines"]
    table = pd.DataFrame({"=name": texts, "value": -np.random.default_rng(0).random(8) / 1e4})
    write_csv(table, tmp_path / "out.csv", index=False)

    cells = pd.read_csv(tmp_path / "out.csv", header=None, dtype=str)[0]
    assert not cells.str.startswith(("=", "+", "-", "@")).any()
    assert_frame_equal(read_table(tmp_path / "out.csv"), table, check_exact=True)
    assert csv_text(table, index=False).encode() == (tmp_path / "out.csv").read_bytes()
    assert table["=name"].tolist() == texts
