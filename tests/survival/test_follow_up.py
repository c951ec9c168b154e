"""Reading the outcome, which all analyses share."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from omicsig import Dataset
from omicsig.survival import cox, kaplan_meier, logrank

pytestmark = pytest.mark.parametrize("analyse", [kaplan_meier, logrank, cox])


def table_of(result):
    return pd.DataFrame(getattr(result, "table", result))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"duration": lambda t: t["duration"].mask(t.index == "s3", -1)}, "negative.*'s3'"),
        ({"duration": lambda t: t["duration"].mask(t.index == "s3")}, "'duration' has no value.*'s3'"),
        ({"event": lambda t: t["event"] + 1}, "1/2 is ambiguous"),
        ({"event": "dead"}, "found 'dead'"),
        ({"event": 0}, "no events"),
        ({"subject": "A"}, "every sample the same subject"),
        ({"arm": lambda t: t["arm"].mask(t.index == "s3", " ")}, "'arm' has no value.*'s3'.*drop_missing"),
        ({"subject": lambda t: t["patient"].mask(t.index == "s3")}, "'subject' has no value"),
    ],
)
def test_bad_input_is_named(analyse, visits, change, cause):
    with pytest.raises(ValueError, match=cause):
        analyse(visits.assign(**change), "arm")


def test_a_cap_before_any_event_is_named(analyse, visits):
    with pytest.raises(ValueError, match="no events up to the cap of 0.5"):
        analyse(visits, "arm", cap=0.5)


def test_an_untidy_table_gives_the_same_result_and_is_left_alone(analyse, visits):
    untidy = visits.assign(
        duration=visits["duration"].astype(str),
        event=visits["event"].map({1: "Yes", 0: "no "}),
        arm=visits["arm"].mask(visits.index == "s3", visits["arm"].str.upper() + " "),
        subject=[f"p{patient}" if i else f"P{patient}" for i, patient in enumerate(visits["patient"])],
    ).reindex([*visits.index, "empty row"])
    before = untidy.copy()
    assert_frame_equal(table_of(analyse(untidy, "arm")), table_of(analyse(visits, "arm", subject="patient")))
    assert_frame_equal(untidy, before)


def test_the_order_of_rows_and_rounding_in_times_do_not_matter(analyse, visits):
    blurred = visits.assign(duration=visits["duration"] * (1 + 1e-13 * np.arange(120))).iloc[::-1]
    assert_frame_equal(*(table_of(analyse(table, "arm", subject="patient")) for table in (visits, blurred)))


def test_samples_left_out_are_counted(analyse, visits):
    visits.loc[["s0", "s1"], "duration"] = visits.loc["s2", "arm"] = np.nan
    data = Dataset(visits[["marker"]], visits, duration="duration", event="event")
    result = analyse(data, "arm", drop_missing=True)
    assert result.notes == ["Left out 2 samples without follow-up.", "Left out 1 sample ('s2') with no 'arm'."]
    assert "117 samples" in repr(result)
