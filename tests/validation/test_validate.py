import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import binomtest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from omicsig import Dataset, Signature, StudyWarning, evaluate, stats, validate
from omicsig.datasets import simulate_study

TRAINING, COHORT = simulate_study(40, 30), simulate_study(50, 30, random_state=1)


@pytest.fixture(scope="module")
def model():
    return evaluate(make_pipeline(StandardScaler(), LDA(solver="lsqr", shrinkage=0.5)), TRAINING, cv=2).model


def test_a_cohort_gets_the_textbook_intervals(model):
    result, is_case = validate(model, COHORT, permutations=99), COHORT.y == "case"
    score = -model.decision_function(COHORT.X)
    auc = stats.roc_auc(is_case, score)
    assert_allclose(result.metrics.loc["auc"], [auc.estimate, auc.low, auc.high])
    found = binomtest((score[is_case] > 0).sum(), is_case.sum())
    assert_allclose(result.metrics.loc["sensitivity"], [found.statistic, *found.proportion_ci(method="wilson")])
    assert result.p_value == 0.01
    assert "Validation" in repr(result)


def test_a_signature_gives_the_same_result_as_its_model(model):
    one, other = validate(model, COHORT), validate(Signature(model), COHORT)
    assert_frame_equal(one.metrics, other.metrics)
    assert_frame_equal(one.scores, other.scores)
    assert_allclose(one.panel["weight"], other.panel["weight"])


def test_columns_are_matched_by_name_and_labels_are_optional(model):
    unlabelled = validate(model, Dataset(COHORT.X.iloc[:, ::-1].assign(extra=np.nan)))
    assert_frame_equal(unlabelled.scores, validate(model, COHORT).scores)
    assert "50 only scored" in repr(unlabelled)
    with pytest.raises(ValueError, match="lack 1 feature.*'F0002'"):
        validate(model, Dataset(COHORT.X.drop(columns="F0002")))


def test_labels_are_the_models_however_they_are_spelt(model):
    shouted = COHORT.with_samples(COHORT.y.str.upper().to_frame(), positive="CASE")
    assert_frame_equal(validate(model, shouted).metrics, validate(model, COHORT).metrics)
    controls = validate(model, COHORT.subset(COHORT.y == "control")).metrics["estimate"]
    assert controls["specificity"] == validate(model, COHORT).metrics.loc["specificity", "estimate"]
    with pytest.raises(ValueError, match="labels 'well'"):
        validate(model, COHORT.with_samples(COHORT.y.replace("control", "well").to_frame(), positive="case"))


def test_training_samples_are_refused_even_under_new_names(model):
    renamed = Dataset(
        TRAINING.X.reset_index(drop=True),
        TRAINING.y.reset_index(drop=True).to_frame(),
        target="outcome",
        positive="case",
    )
    with pytest.raises(ValueError, match="trained on 40 samples"):
        validate(model, renamed)
    returning = pd.DataFrame({"subject": COHORT.groups.replace("S1-0001", "S0-0007")})
    with pytest.warns(StudyWarning, match="'S0-0007'"):
        assert validate(model, COHORT.with_samples(returning)).shared_subjects == ["S0-0007"]


def test_an_unfitted_model_is_refused():
    with pytest.raises(ValueError, match="needs a fitted model"):
        validate(LDA(), COHORT)
