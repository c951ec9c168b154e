from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline

from omicsig import Signature, StudyWarning
from omicsig.preprocessing import ComBat, intensity_pipeline

# Simulated input, and what ComBat of sva 3.46 gives: by default, with ref.batch = "b", and with five gaps.
SVA = pd.read_csv(Path(__file__).parent / "data" / "combat_sva.csv", index_col="case")
INPUT = SVA.loc["input"].reset_index(drop=True)


def plates(n_plates, size=40, n_features=50):
    """True values, and the same as measured on plates that each shift and stretch every feature."""
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(rng.normal(20, 1, (n_plates * size, n_features))).add_prefix("p")
    plate = np.repeat(np.arange(n_plates), size)
    shift, scale = rng.normal(0, 2, (n_plates, n_features)), rng.uniform(0.7, 1.4, (n_plates, n_features))
    return truth, ((truth - 20) * scale[plate] + 20 + shift[plate]).assign(plate=plate)


@pytest.mark.parametrize(("case", "reference"), [("plain", None), ("reference", "b"), ("gaps", None)])
def test_agrees_with_sva(case, reference):
    expected = SVA.loc[case].reset_index(drop=True)
    corrected = ComBat("batch", reference=reference).fit_transform(INPUT.mask(expected.isna()))
    assert_allclose(corrected, expected.drop(columns="batch"), atol=1e-4, rtol=0)  # sva stops at a change of 1e-4


def test_the_labels_and_the_other_rows_change_nothing():
    combat = ComBat("batch").fit(INPUT, np.arange(18) % 2)
    alone = [combat.transform(INPUT.iloc[[row], ::-1])[0] for row in range(18)]
    assert_array_equal(alone, ComBat("batch").fit_transform(INPUT))


def test_an_unseen_batch_is_left_alone_until_its_samples_are_named():
    truth, X = plates(3)
    known, new = X[X["plate"] < 2], X[X["plate"] == 2]
    combat = ComBat("plate").fit(known)
    with pytest.warns(StudyWarning, match="left batch '2' uncorrected"):
        assert_array_equal(combat.transform(new), new.drop(columns="plate"))
    extended = combat.with_batches(pd.concat([known[:5], new[:30]]))
    error = extended.transform(new[30:]) - combat.transform(known).mean(axis=0) - (truth[110:] - 20)
    assert np.abs(error.to_numpy()).mean() < 0.3
    assert_array_equal(extended.transform(known), combat.transform(known))
    assert (combat.batches_, extended.batches_) == (("0", "1"), ("0", "1", "2"))


def test_a_batch_added_later_gets_the_parameters_that_training_gives_it():
    _, X = plates(2)
    later = ComBat("plate").fit(X[X["plate"] == 0]).with_batches(X)
    assert_allclose(later.transform(X), ComBat("plate", reference=0).fit_transform(X))


def test_a_batch_is_the_same_as_a_number_and_as_text():
    _, X = plates(2)
    combat = ComBat("plate").fit(X)
    for dtype in (str, float):
        assert_array_equal(combat.transform(X.astype({"plate": dtype})), combat.transform(X))


def test_a_lone_sample_and_a_feature_absent_from_a_batch_spoil_nothing():
    X = INPUT.assign(p1=INPUT["p1"].mask(INPUT["batch"] == "a"), p2=np.nan)
    with pytest.warns(StudyWarning, match="'d' uncorrected"):
        corrected = ComBat("batch").fit_transform(pd.concat([X, X[-1:].assign(batch="d")]))
    assert_array_equal(corrected[:-1], ComBat("batch").fit_transform(X))
    assert_array_equal(np.isnan(corrected[:-1]), X.drop(columns="batch").isna())


@pytest.mark.parametrize(
    ("combat", "X", "message"),
    [
        (ComBat("site"), INPUT, r"no column 'site'.*with_clinical\(\['site'\]\)"),
        (ComBat("batch"), INPUT.to_numpy(), "AllBut"),
        (ComBat("batch"), INPUT.replace({"batch": {"b": None}}), "batch is missing in row 5"),
        (ComBat("batch"), INPUT.assign(batch=range(18)), "right column"),
        (ComBat("batch"), INPUT.assign(sex="F"), "Column 'sex' holds text"),
        (ComBat("batch", reference="z"), INPUT, "'z' is not among"),
    ],
)
def test_bad_input_is_refused_with_the_cause(combat, X, message):
    with pytest.raises(ValueError, match=message):
        combat.fit(X)


def test_a_signature_needs_only_its_panel_and_the_batch_and_can_learn_a_new_one(tmp_path):
    truth, X = plates(3)
    X, y, known = X.replace({"plate": dict(enumerate("abc"))}), truth["p3"] - truth["p7"], X["plate"] < 2
    model = make_pipeline(intensity_pipeline(normalize=None, batch="plate"), Lasso(0.2)).fit(X[known], y[known])
    Signature(model).save(tmp_path / "panel.omicsig")
    signature = Signature.load(tmp_path / "panel.omicsig")
    assert signature.features == ["p3", "p7", "plate"]
    assert_allclose(signature.predict(X[known])["score"], model.predict(X[known]))
    with pytest.warns(StudyWarning, match="'c' uncorrected"):
        before = signature.predict(X)
    after = signature.with_batches(X[~known]).predict(X)
    assert_array_equal(before["uncorrected_batch"], ~known)
    assert not after["uncorrected_batch"].any()
    gap_before, gap_after = (abs(table["score"][~known].mean() - y[known].mean()) for table in (before, after))
    assert gap_after < gap_before / 10
    with pytest.raises(ValueError, match="no new batch"):
        signature.with_batches(X[known])
    with pytest.raises(ValueError, match="at least two samples"):
        signature.with_batches(X[-1:])
    with pytest.raises(ValueError, match="Column 'p3' holds text"):
        signature.predict(X.assign(p3="high"))
