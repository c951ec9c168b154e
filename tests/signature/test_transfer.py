import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

from omicsig import Dataset, Signature, StudyWarning
from omicsig.datasets import dlbcl_signature
from omicsig.preprocessing import AllBut, DetectionLimits, LogIntensity, LogTransformer, LowValueImputer

SIGNATURE = dlbcl_signature()
WEIGHTS, INTERCEPT, RPS15 = SIGNATURE.panel["weight"], -1.258554293, "P62841"
rng = np.random.default_rng(2)
OLD = pd.DataFrame(rng.normal(20, 1, (30, 8)), columns=SIGNATURE.features).rename(index="s{}".format)
SHIFTED = OLD + rng.normal(0, 2, 8) + rng.normal(0, 2, (30, 1))  # response factors and loading
NEW = SHIFTED + rng.normal(0, 0.2, OLD.shape)


def score(signature, samples):
    return signature.predict(samples)["score"]


def test_the_published_numbers():
    published = [4.489047570, 1.551003753, 1.490571730, 1.019845999, -0.888995137, -1.624465232, -2.556118873]
    assert_allclose(score(SIGNATURE, OLD), OLD @ [*published, -3.480889810] + INTERCEPT)
    assert abs(WEIGHTS.sum()) < 1e-9
    assert (SIGNATURE.labels, SIGNATURE.thresholds) == (("ABC", "unclassified", "GCB"), (-3.5, 1.28))
    assert SIGNATURE.panel.at[RPS15, "name"] == "RPS15"


def test_raw_intensities_are_not_mistaken_for_logs():
    with pytest.raises(ValueError, match="takes log intensities.*'s0'"):
        SIGNATURE.predict(2**OLD)


def test_three_specimens_undo_response_factors_and_loading():
    moved = SIGNATURE.transfer(OLD[:3], Dataset(SHIFTED[2::-1]))
    assert_frame_equal(moved.predict(SHIFTED), SIGNATURE.predict(OLD))
    assert SIGNATURE.bridge is None


def test_the_agreement_is_that_of_a_regression_and_a_cross_table(tmp_path):
    SIGNATURE.transfer(OLD, NEW).save(tmp_path / "moved.omicsig")
    moved = Signature.load(tmp_path / "moved.omicsig")
    old, new, bridge = OLD @ WEIGHTS, NEW @ WEIGHTS, moved.bridge
    line = stats.linregress(old, new)
    assert_allclose(
        [bridge.offset, bridge.standard_error, bridge.residual_sd, bridge.slope, bridge.correlation],
        [(old - new).mean(), stats.sem(old - new), (old - new).std(), line.slope, line.rvalue],
    )
    expected = pd.crosstab(SIGNATURE.predict(OLD)["predicted"], moved.predict(NEW)["predicted"])
    assert bridge.confusion.to_dict() == expected.to_dict()
    assert_allclose(moved.weights_table()["weight"], [*WEIGHTS, INTERCEPT + bridge.offset])
    assert moved.thresholds == SIGNATURE.thresholds
    assert "from 30 specimens" in repr(moved)
    assert "standard_error" in repr(bridge)


def test_a_signature_can_be_moved_on_and_back():
    back = SIGNATURE.transfer(OLD, NEW).transfer(NEW, OLD)
    assert_frame_equal(back.predict(OLD), SIGNATURE.predict(OLD))


@pytest.mark.parametrize(
    "steps",
    [[LogIntensity(), LowValueImputer()], [DetectionLimits(), LogTransformer()]],
    ids=["after the log", "before it"],
)
def test_imputed_values_move_to_the_new_platform_too(steps):
    old = (2**OLD).where(OLD > 19)
    new = old * 2.0 ** np.arange(8)
    signature = Signature(make_pipeline(*steps, Ridge()).fit(old, OLD @ WEIGHTS))
    assert_allclose(score(signature.transfer(old[:10], new[:10]), new), score(signature, old))


def test_each_class_gets_its_own_offset_before_the_probabilities():
    signature = Signature(LogisticRegression().fit(OLD - 20, np.resize(list("xyz"), 30)))
    moved = signature.transfer(OLD - 20, OLD + np.arange(8))
    assert_frame_equal(moved.predict(OLD + np.arange(8)), signature.predict(OLD - 20))
    assert list(moved.bridge.offset.index) == ["score_x", "score_y", "score_z"]


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        (OLD[:2], NEW[:2], {}, "at least 3 bridging specimens"),
        (OLD, NEW.rename(index={"s1": "S1"}), {}, "do not match: only the old.*'s1'; only the new.*'S1'"),
        (OLD, NEW[:10], {}, "do not match: only the old"),
        (OLD, NEW.rename(index={"s1": "s2"}), {}, "repeat: 's2'"),
        (OLD, NEW.drop(columns=RPS15), {}, "lacks 1 feature.*'P62841'.*'refit', 'share' or 'floor'"),
        (OLD, NEW.assign(P62841=np.nan), {}, "lacks 1 feature"),
        (OLD, NEW.mask(NEW.iat[4, 0] == NEW), {}, "Sample 's4' has no value"),
        (OLD, NEW.add_prefix("sp|"), {"missing": "floor"}, "named as on the old platform"),
        (OLD, NEW, {"missing": "mean"}, "missing must be one of"),
        (OLD, NEW, {"floor": 3}, "goes with missing='floor'"),
        (OLD, NEW[[RPS15]], {"missing": "share"}, "at least two"),
        (OLD[:9], NEW[:9].drop(columns=RPS15), {"missing": "refit"}, "needs 14 specimens"),
    ],
)
def test_an_unsound_bridge_is_refused_with_the_cause(old, new, options, message):
    with pytest.raises(ValueError, match=message):
        SIGNATURE.transfer(old, new, **options)


def test_what_an_offset_cannot_mend_is_warned_of():
    with pytest.warns(StudyWarning, match="slope of 0.301"):
        SIGNATURE.transfer(OLD, OLD * np.log10(2))
    with pytest.warns(StudyWarning, match="kernel model"):
        Signature(SVR().fit(OLD, OLD @ WEIGHTS)).transfer(OLD, OLD + 0.01)
    with pytest.warns(StudyWarning, match="keeps the old platform's values"):
        Signature(make_pipeline(AllBut([RPS15], LowValueImputer()), Ridge()).fit(OLD, OLD @ WEIGHTS)).transfer(OLD, OLD)


def test_unpaired_cohorts_are_matched_by_their_means():
    with pytest.warns(StudyWarning, match="same mix of classes"):
        bridge = SIGNATURE.transfer(OLD[:10], NEW[10:], paired=False).bridge
    old, new = OLD[:10] @ WEIGHTS, NEW[10:] @ WEIGHTS
    assert_allclose(bridge.offset / bridge.standard_error, stats.ttest_ind(old, new, equal_var=False).statistic)
    assert bridge.confusion is None
    assert np.isnan(bridge.slope)


@pytest.mark.parametrize("remedy", ["share", "refit"])
def test_sharing_and_refitting_keep_the_zero_sum(remedy):
    new = NEW.drop(columns=RPS15)
    moved = SIGNATURE.transfer(OLD, new, missing=remedy)
    assert moved.features == list(new) == list(moved.panel.index)
    assert_allclose(score(moved, new + 1), score(moved, new))
    assert_allclose(score(moved, new).mean(), score(SIGNATURE, OLD).mean())
    if remedy == "share":
        expected = WEIGHTS.drop(RPS15) + WEIGHTS[RPS15] / 7
    else:  # a zero sum is a regression on differences from one feature
        ratios = OLD[new.columns[1:]].sub(OLD.iloc[:, 0], axis=0).assign(intercept=1)
        rest = np.linalg.lstsq(ratios, OLD @ WEIGHTS)[0][:-1]
        expected = [-rest.sum(), *rest]
    assert_allclose(moved.panel["weight"], expected)


def test_a_covariate_gets_no_share_and_weights_with_another_sum_are_not_shared():
    panel = pd.DataFrame({"weight": [3, -2.9, -0.1, 0.5], "covariate": [False, False, False, True]}, OLD.columns[:4])
    new = OLD.drop(columns=panel.index[2])
    moved = Signature.from_weights(panel).transfer(OLD, new, missing="share")
    assert_allclose(moved.panel["weight"], [2.95, -2.95, 0.5])
    with pytest.raises(ValueError, match="sum to zero"):
        Signature.from_weights(panel["weight"]).transfer(OLD, new, missing="share")


def test_a_floor_stands_in_for_a_protein_and_for_gaps(tmp_path):
    new = NEW.drop(columns=RPS15)
    SIGNATURE.transfer(OLD, new, missing="floor").save(tmp_path / "moved.omicsig")
    moved, floor = Signature.load(tmp_path / "moved.omicsig"), new.min(axis=None)
    gappy = new.mask(new > 24)
    filled = gappy.reindex(columns=OLD.columns).fillna(floor)
    assert moved.bridge.floor == floor
    assert_allclose(score(moved, gappy), filled @ WEIGHTS + INTERCEPT + moved.bridge.offset)
    assert_allclose(score(moved, new + 1) - score(moved, new), 0.888995137)
    assert_allclose(moved.weights_table()["if_missing"][:-1], floor)
    assert SIGNATURE.transfer(OLD, new, missing="floor", floor=5).bridge.floor == 5


def test_a_seldom_detected_feature_may_be_empty_in_the_bridging_specimens():
    sparse = OLD.assign(**{RPS15: OLD[RPS15].where(np.arange(30) % 10 == 0)})
    signature = Signature(make_pipeline(LowValueImputer(), Ridge()).fit(sparse, OLD @ WEIGHTS))
    new = (sparse[:6] + 2).assign(**{RPS15: np.nan})
    assert signature.transfer(sparse[:6], new).features == signature.features
    for old, lacking in (OLD[:6], new), (sparse[:6], new.drop(columns=RPS15)):
        with pytest.raises(ValueError, match=f"lacks 1 feature of the signature: '{RPS15}'"):
            signature.transfer(old, lacking)
