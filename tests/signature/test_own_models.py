"""What the contract suite's round trip leaves out: our models around scikit-learn's steps, and their transfer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from omicsig import Dataset, Signature, evaluate, validate
from omicsig.datasets import simulate_study
from omicsig.fusion import KernelFusionClassifier
from omicsig.preprocessing import PerView
from omicsig.zerosum import ThreeZoneClassifier, ZeroSumClassifier

DATA, NEW = simulate_study(60, 20), simulate_study(100, 20, random_state=1).X


@pytest.mark.parametrize(
    "inner",
    [make_pipeline(StandardScaler(), LogisticRegression()), RandomForestClassifier(4), Ridge(), ZeroSumClassifier()],
    ids=lambda step: type(step).__name__,
)
@pytest.mark.parametrize("labels", [("control", "case"), ("case", "control")])
def test_three_zones_around_any_model(inner, labels):
    model = ThreeZoneClassifier(inner, labels=labels, target_error=0.05, cv=3).fit(DATA.X, DATA.y)
    result = Signature(model).predict(NEW)
    assert_allclose(result["score"], model.score_samples(NEW), atol=1e-12)
    assert_array_equal(result["predicted"], model.predict(NEW))


def test_a_threshold_on_a_zero_sum_probability():
    model = FixedThresholdClassifier(ZeroSumClassifier(), threshold=0.9).fit(DATA.X, DATA.y)
    assert_array_equal(Signature(model, positive="case").predict(NEW)["predicted"], model.predict(NEW))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(SelectKBest(k=8), ZeroSumClassifier()),
        ThreeZoneClassifier(ZeroSumClassifier(), labels=("control", "case"), target_error=0.1, cv=2),
    ],
    ids=["selected", "zones"],
)
def test_a_zero_sum_signature_refuses_raw_intensities(model):
    signature = Signature(model.fit(DATA.X, DATA.y), positive="case")
    with pytest.raises(ValueError, match="takes log intensities"):
        signature.predict(2 ** (NEW + 10))


def test_sharing_a_weight_keeps_every_class_free_of_loading_and_spares_a_covariate():
    data = simulate_study(60, 20, kind="multiclass", effect=2)
    X = data.X.assign(age=np.arange(60.0))
    signature = Signature(ZeroSumClassifier(covariates=["age"]).fit(X, data.y))
    moved = signature.transfer(X, X.drop(columns=signature.panel.index[-2]), missing="share")
    assert_allclose(moved.predict((X + 3).assign(age=X["age"]))["score_A"], moved.predict(X)["score_A"])
    assert moved.panel.at["age", "weight_A"] == signature.panel.at["age", "weight_A"]


def test_a_table_may_lack_a_whole_view():
    def views(X):
        return Dataset({"rna": X.iloc[:, ::2], "protein": X.iloc[:, 1::2]}).X

    model = make_pipeline(PerView(StandardScaler()), KernelFusionClassifier()).fit(views(DATA.X), DATA.y)
    only_rna = views(NEW).filter(like="rna:")
    assert_allclose(Signature(model, positive="control").predict(only_rna)["score"], model.decision_function(only_rna))


def test_a_signature_is_not_validated_on_its_training_samples_and_saves_no_ids(tmp_path):
    signature = Signature(evaluate(ZeroSumClassifier(), DATA, cv=2).model)
    for one in signature, signature.transfer(NEW, NEW + 1):
        with pytest.raises(ValueError, match="trained on 60 samples of this cohort"):
            validate(one, DATA)
    signature.save(tmp_path / "panel.omicsig")
    assert not hasattr(Signature.load(tmp_path / "panel.omicsig"), "training_record_")
