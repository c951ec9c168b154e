import datetime

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from omicsig import io

ROLES = {"target": "diagnosis", "positive": "AD", "subject": "patient"}
SHEET = (
    "sample,patient,diagnosis,age,drawn\n1,01,control,65.5,2021-04-02\n002,1,AD,80,2021-01-14\n001,01,AD,71,2021-03-25"
)
EXPECTED = pd.DataFrame(
    {
        "patient": ["01", "1", "01"],
        "diagnosis": ["AD", "AD", "control"],
        "age": [71, 80, 65.5],
        "drawn": pd.to_datetime(["2021-03-25", "2021-01-14", "2021-04-02"]),
    },
    index=pd.Index(["001", "002", "1"], name="sample"),
)


def with_dates(*dates):
    return SHEET.replace("2021-04-02", dates[0]).replace("2021-01-14", dates[1]).replace("2021-03-25", dates[2])


SAVED_AS = {
    "clean": SHEET,
    "German": SHEET.replace(",", ";").replace(".", ","),
    "title": "Memory clinic,,,,\nExported,2024-01-31\n\n" + SHEET,
    "header case": SHEET.replace("sample,patient,diagnosis", "Sample ID,PATIENT,Diagnosis "),
    "label case": SHEET.replace("1,AD,80", "1, ad ,80"),
    "units and total": SHEET.replace("drawn\n", "drawn\n,,,years,\n") + "\nMean,,,72.2,",
    "day first": with_dates("02.04.2021", "14.01.2021", "25.03.2021"),
    "month first": with_dates("4/2/2021", "1/14/2021", "3/25/2021"),
    "month names": with_dates("2 Apr 2021", "14-Jan-2021", "25 March 2021"),
    "day numbers": with_dates("44288", "44210", "44280"),
}


@pytest.fixture
def export(save):
    return save("Protein IDs|LFQ intensity 001|LFQ intensity 002|LFQ intensity 1\nP1|1|2|3")


@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_sheet_is_joined_by_id_however_it_was_saved(export, save, variant):
    data = io.read(export, samples=save(SAVED_AS[variant], "sheet.csv"), sampled_at="drawn", **ROLES)
    assert data.samples["drawn"].dtype.kind == "M"  # in seconds or finer, by the spelling and the version of pandas
    assert_frame_equal(data.samples.astype({"drawn": EXPECTED["drawn"].dtype}), EXPECTED)
    assert data.X.to_dict("list") == {"P1": [1, 2, 3]}


def test_the_worksheet_with_the_roles_is_found(export, save_workbook):
    rows = [[id_, *row[:3], datetime.date(*row[3].timetuple()[:3])] for id_, *row in EXPECTED[::-1].itertuples()]
    book = save_workbook({"Codes": [["code", "meaning"], ["AD", "x"]], "Patients": [["id", *EXPECTED], *rows]})
    assert_frame_equal(io.read(export, samples=book, **ROLES).samples, EXPECTED)


@pytest.mark.parametrize("frame", [EXPECTED[::-1], EXPECTED[::-1].reset_index()])
def test_a_frame_is_a_sheet_and_stays_unchanged(export, frame):
    before = frame.copy()
    assert_frame_equal(io.read(export, samples=frame, **ROLES).samples, EXPECTED)
    assert_frame_equal(frame, before)


def test_ids_match_in_spite_of_case_and_file_endings(save):
    sheet = save("file,age\nD:\\runs\\b2.raw,2\n a1,1", "sheet.csv")
    data = io.read(save("gene,A1,B2\nTP53,5,6"), samples=sheet)
    assert data.samples["age"].to_dict() == {"A1": 1, "B2": 2}
    assert "in spite of spelling" in str(data.notes)


def test_unmatched_ids_are_named_with_near_matches(export, save):
    sheet = save(SHEET.replace("002,", "2,"), "sheet.csv")
    with pytest.raises(ValueError, match=r"sheet.csv has no row for 1 sample: '002' \(near '2'\).*unmatched='drop'"):
        io.read(export, samples=sheet, **ROLES)
    dropped, kept = (io.read(export, samples=sheet, unmatched=choice, **ROLES) for choice in ("drop", "keep"))
    assert dropped.y.to_dict() == {"001": "AD", "1": "control"}
    assert "'002' (near '2'). Left out" in str(dropped.notes)
    assert kept.labelled.to_dict() == {"001": True, "002": False, "1": True}


def test_rows_with_no_sample_are_noted(export, save):
    data = io.read(export, samples=save(SHEET + "\n009,9,AD,50,2021-01-01", "sheet.csv"), **ROLES)
    assert "1 row of sheet.csv with no sample: '009'" in str(data.notes)


def test_a_counter_is_not_taken_for_the_ids(save):
    export, sheet = save("gene,1,2\nTP53,5,6"), save("visit,sample,age\n1,02,20\n2,01,10", "sheet.csv")
    with pytest.raises(ValueError, match="could have the ids in 'visit', 'sample'"):
        io.read(export, samples=sheet)
    assert io.read(export, samples=sheet, sample_id="visit").samples["age"].tolist() == [20, 10]


def test_a_sheet_of_patients_joins_a_table_of_visits(save):
    visits, sheet = save("sample,patient,CRP\na,p1,1\nb,p2,2\nc,p1,3"), save("patient,ill\np2,0\np1,1", "sheet.csv")
    data = io.read(visits, samples=sheet, target="ill", subject="patient")
    assert data.y.to_dict() == {"a": 1, "b": 0, "c": 1}
    assert data.groups.tolist() == ["p1", "p2", "p1"]
    lacking_a_visit = save("sample,patient,ill\na,p1,1\nb,p2,0", "sheet.csv")
    with pytest.raises(ValueError, match="no row for 1 sample: 'c'"):
        io.read(visits, samples=lacking_a_visit, target="ill", subject="patient")


@pytest.mark.parametrize(
    ("sheet", "options", "cause"),
    [
        (SHEET + "\n002,5,AD,1,", {}, "sheet.csv repeats the ids '002' in 'sample'"),
        ("sample,age\nx,1", {}, r"None matches 'sample' \('x'\)"),
        (SHEET, {"sample_id": "tube"}, "sheet.csv has no column 'tube'"),
        (SHEET, {"target": "diagnose"}, "Did you mean 'diagnosis'"),
        (with_dates("02/04/2021", "01/02/2021", "03/03/2021"), {"sampled_at": "drawn"}, "day/month or month/day"),
        (SHEET.replace("002,1,", "002,,"), ROLES, "no subject for samples '002'"),
        ("sample,age", {}, "sheet.csv has a header but no rows"),
    ],
    ids=range(7),
)
def test_a_bad_sheet_is_refused(export, save, sheet, options, cause):
    with pytest.raises(ValueError, match=cause):
        io.read(export, samples=save(sheet, "sheet.csv"), **options)


def test_files_on_the_same_samples_become_views(export, save):
    rna, sheet = save("gene,1,001\nTP53,5,6", "rna.csv"), save(SHEET, "sheet.csv")
    data = io.read({"protein": export, "rna": rna}, samples=sheet, **ROLES)
    expected = pd.DataFrame({"protein:P1": [1.0, 2, 3], "rna:TP53": [6, np.nan, 5]}, EXPECTED.index)
    assert_frame_equal(data.X, expected)
    assert data.y.tolist() == ["AD", "AD", "control"]
    assert list(io.read([export, rna]).views) == ["export", "rna"]


def test_plates_are_stacked_unless_ids_repeat(save):
    first, second = save("sample,CRP,IL6\na,1,2", "p1.csv"), save("sample,IL6,CRP\nb,4,3", "p2.csv")
    data = io.read([first, second], batch="file")
    assert data.X.to_dict("list") == {"CRP": [1, 3], "IL6": [2, 4]}
    assert data.batches.tolist() == ["p1", "p2"]
    with pytest.raises(ValueError, match="repeat the sample ids 'a'"):
        io.read([first, save("sample,CRP,IL6\na,5,6", "p3.csv")])
