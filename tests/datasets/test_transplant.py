import numpy as np
import pandas as pd
import pytest

from omicsig.datasets import simulate_transplant_cohort


@pytest.fixture(scope="module")
def cohort():
    return simulate_transplant_cohort(300, 40)


def test_labels_stages_and_durations_follow_the_onset_date(cohort):
    samples = cohort.samples
    ill = (samples["event"] == 1) & (samples["sampled_at"] >= samples["ended_at"])

    assert ((samples["status"] == "BOS") == ill).all()
    assert ((samples["stage"] > 0) == ill).all()
    assert (samples["status"].isna() == ((samples["event"] == 1) & ~ill)).all()
    assert (samples["duration"].isna() == ill).all()
    assert (samples["duration"] == (samples["ended_at"] - samples["sampled_at"]).dt.days)[~ill].all()
    assert ill.groupby(samples["patient"]).any().sum() == 150


def test_markers_move_before_onset_and_drifting_features_with_time_alone(cohort):
    samples, kind = cohort.samples, cohort.features["kind"]
    stable = cohort.X[samples["event"] == 0]
    soon = cohort.X[(samples["event"] == 1) & (samples["duration"] < 180)]

    shift = ((soon.mean() - stable.mean()) / stable.std()).abs()
    trend = stable.corrwith(cohort.times).abs()

    assert shift[kind == "marker"].min() > 0.8 > shift[kind == "noise"].max()
    assert trend[kind == "drift"].min() > 0.4 > trend[kind != "drift"].max()


@pytest.mark.parametrize(("label", "counts"), [("stable", True), ("early", False)])
def test_samples_before_onset_can_be_labelled(label, counts):
    data = simulate_transplant_cohort(10, 30, before_onset=label)
    early = (data.samples["event"] == 1) & data.samples["duration"].notna()

    assert set(data.y[early]) == {label}
    assert set(data.labelled[early]) == {counts}


def test_the_seed_decides():
    pd.testing.assert_frame_equal(simulate_transplant_cohort(6, 30).X, simulate_transplant_cohort(6, 30).X)
    assert not np.isin(simulate_transplant_cohort(6, 30).X, simulate_transplant_cohort(6, 30, random_state=1).X).any()


def test_more_markers_than_features_are_refused():
    with pytest.raises(ValueError, match="must fit in n_features"):
        simulate_transplant_cohort(n_features=10)
