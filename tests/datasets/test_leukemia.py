import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from omicsig.datasets import load_leukemia


@pytest.mark.parametrize(
    ("task", "kind", "size"), [("bcr_abl", "binary", 79), ("lineage", "binary", 128), ("relapse", "survival", 88)]
)
def test_each_task_has_its_patients(task, kind, size):
    everyone = load_leukemia(task, all_patients=True)
    assert (load_leukemia(task).X.shape, everyone.kind, everyone.labelled.sum(), len(everyone)) == (
        (size, 12_625),
        kind,
        size,
        128,
    )


def test_the_values_are_the_published_ones(shared):
    data = load_leukemia("lineage")
    assert_frame_equal(data.X, pd.read_csv(shared / "data/all/X.csv.gz", index_col=0), rtol=0, atol=1e-12)
    dates = ["date_diagnosis", "date_cr", "date_last_seen"]
    samples = pd.read_csv(shared / "data/all/samples.csv", index_col=0, parse_dates=dates)
    assert_frame_equal(data.samples[samples.columns], samples)
