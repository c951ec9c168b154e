import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from omicsig import Dataset, StudyWarning, evaluate
from omicsig.datasets import simulate_multiomics
from omicsig.fusion import KernelFusionClassifier, KernelFusionClassifierCV, compare_views
from omicsig.preprocessing import TimeDifference


@pytest.fixture(scope="module")
def data():
    return simulate_multiomics(n_genes=40, n_proteins=20, effect=1.5)


def test_seven_models_each_equal_to_evaluating_its_views_alone(data):
    counts = {("genes0", "genes1"): [5, "all"], "proteins1": [5]}
    comparison = compare_views(data, model=KernelFusionClassifierCV(n_features=counts), cv=3, n_jobs=1)
    genes = Dataset(
        {view: data.views[view] for view in ("genes0", "genes1")}, data.samples, target="response", positive="responder"
    )
    expected = evaluate(KernelFusionClassifierCV(n_features=[5, "all"]), genes, cv=3, n_jobs=1)

    assert len(comparison.table) == 7
    assert_allclose(comparison.results["genes0+genes1"].scores["score"], expected.scores["score"])
    called, ill = expected.scores["predicted"] == "responder", data.y == "responder"
    counts = [(called & ill).sum(), (called & ~ill).sum(), (~called & ill).sum(), (~called & ~ill).sum()]
    assert comparison.classification.loc["genes0+genes1", ["tp", "fp", "fn", "tn"]].tolist() == counts
    assert comparison.table.loc["genes0", "difference_high"] < 0
    assert "for all over" in repr(comparison)


def test_views_added_by_a_step_and_named_combinations(data):
    model = make_pipeline(TimeDifference({"change": ("genes0", "genes1")}, keep=False), KernelFusionClassifier())
    comparison = compare_views(data, {"late": ["change", "proteins1"]}, model=model, cv=2, n_jobs=1)
    assert list(comparison.table.index) == ["proteins0", "proteins1", "change", "late"]
    assert list(comparison.results["late"].model[-1].view_weights_.index) == ["change", "proteins1"]


def test_samples_that_lack_a_view_are_named_and_given_folds_follow():
    data = simulate_multiomics(n_genes=20, n_proteins=20, missing_views=0.1)
    odd, model = np.arange(36) % 2 == 1, KernelFusionClassifier(views=["genes1", "proteins1"])
    complete = data.X.filter(like="1:").notna().all(axis=1)
    with pytest.warns(StudyWarning, match=f"{(~complete).sum()} samples, '{complete.idxmin()}'"):
        result = compare_views(data, model=model, cv=[(odd, ~odd), (~odd, odd)], n_jobs=1).results["all"]
    assert set(result.data.X.index[result.folds[0].train]) == set(data.X.index[odd & complete])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"combinations": [["genes0", "rna"]]}, "names the view 'rna'"),
        ({"combinations": ["genes0", "genes1"]}, "Each combination is a list"),
        ({"model": KernelFusionClassifier(n_features={"rna": 5})}, "names the view 'rna'"),
        ({"model": KernelFusionClassifier(views=["genes0"])}, "two or more views"),
        ({"model": RidgeClassifier()}, "must be a fusion classifier"),
    ],
)
def test_bad_arguments_are_named(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare_views(data, n_jobs=1, **options)
