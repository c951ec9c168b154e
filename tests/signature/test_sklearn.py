"""A signature scores as the scikit-learn model does from which it was made."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, linear_model, preprocessing, svm
from sklearn import feature_selection as selection
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from omicsig import Signature
from omicsig.signature._sklearn_models import MODELS

rng = np.random.default_rng(0)
X, NEW = (pd.DataFrame(rng.lognormal(1, s, (n, 8)), columns=list("abcdefgh")) for n, s in [(60, 0.4), (200, 0.6)])
VALUE = (X["a"] - X["c"] + rng.normal(0, 1, 60)).to_numpy()
TWO = np.where(VALUE > 0, "ill", "well")
FOUR = np.asarray(pd.qcut(VALUE, 4, labels=list("wxyz")))
FOREST = ensemble.RandomForestClassifier(4, random_state=0)  # so few trees that votes tie


def assert_same_scores(model, new, positive="well"):
    signature = Signature(model, positive=positive if len(getattr(model, "classes_", "")) == 2 else None)
    result = signature.predict(new[signature.features[::-1]])
    if not hasattr(model, "classes_"):
        assert_allclose(result["score"], model.predict(new), rtol=1e-9, atol=1e-9)
        return signature
    assert_array_equal(result["predicted"], model.predict(new))
    if len(model.classes_) > 2:
        expected = model.predict_proba(new) if hasattr(model, "predict_proba") else model.decision_function(new)
        assert_allclose(result[[f"score_{label}" for label in model.classes_]], expected, atol=1e-9)
    elif hasattr(model, "decision_function"):
        assert_allclose(result["score"], model.decision_function(new) * (1 if positive == "well" else -1), atol=1e-9)
    else:
        assert_allclose(result["score"], model.predict_proba(new)[:, int(positive == "well")], atol=1e-12)
    return signature


@pytest.mark.parametrize(
    "step",
    [
        StandardScaler(),
        StandardScaler(with_mean=False),
        StandardScaler(with_std=False),
        preprocessing.RobustScaler(),
        preprocessing.RobustScaler(with_centering=False),
        preprocessing.MinMaxScaler((-1, 2), clip=True),
        preprocessing.MaxAbsScaler(clip=True),
        *(preprocessing.Normalizer(norm) for norm in ("l1", "l2", "max")),
        *(FunctionTransformer(function) for function in (None, np.log, np.log2, np.log10, np.log1p)),
        PCA(3),
        PCA(3, whiten=True),
        TruncatedSVD(3, random_state=0),
        selection.SelectKBest(selection.f_regression, k=3),
        selection.VarianceThreshold(1.5),
        selection.SelectFromModel(Ridge()),
        selection.RFE(Ridge()),
        "passthrough",
        make_pipeline(FunctionTransformer(np.log), StandardScaler()),
        ColumnTransformer([("s", StandardScaler(), ["c", "a"]), ("p", PCA(2), slice("d", "f"))]),
        ColumnTransformer([("s", StandardScaler(), slice(0, 2)), ("d", "drop", [-1])], remainder="passthrough"),
        ColumnTransformer([("s", PCA(1), [True, False] * 4), ("e", PCA(), [])], transformer_weights={"s": 3}),
        ColumnTransformer([("s", "passthrough", make_column_selector("[abc]")), ("t", StandardScaler(), ["a"])]),
    ],
    ids=lambda step: type(step).__name__,
)
def test_transformers(step):
    assert_same_scores(Pipeline([("step", step), ("model", Ridge())]).fit(X, VALUE), NEW)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", MODELS)
def test_every_listed_model(name):
    others = [PLSRegression, LinearDiscriminantAnalysis, DecisionTreeClassifier, DecisionTreeRegressor]
    model = (vars(linear_model) | vars(svm) | vars(ensemble) | {cls.__name__: cls for cls in others})[name]()
    quick = {"n_estimators": 4, "random_state": 0, "Cs": 2}
    model.set_params(**{key: value for key, value in quick.items() if key in model.get_params()})
    if model.__sklearn_tags__().estimator_type != "classifier":
        assert_same_scores(model.fit(X, VALUE), NEW)
        return
    assert_same_scores(model.fit(X, FOUR), NEW)
    for positive in ("ill", "well"):
        assert_same_scores(model.fit(X, TWO), NEW, positive)


@pytest.mark.parametrize(
    "model",
    [
        svm.SVC(kernel="linear"),
        svm.SVC(kernel="poly", degree=2, coef0=1),
        svm.SVC(kernel="sigmoid", gamma=0.001),
        svm.SVC(break_ties=True),
        linear_model.SGDClassifier("log_loss", alpha=1, random_state=0),
        GridSearchCV(make_pipeline(StandardScaler(), svm.SVC()), {"svc__C": [0.1, 10]}, cv=2),
        selection.RFE(LinearDiscriminantAnalysis()),
    ],
    ids=lambda step: type(step).__name__,
)
@pytest.mark.parametrize("y", [TWO, FOUR], ids=["two", "four"])
def test_kernels_and_wrappers(model, y):
    assert_same_scores(clone(model).fit(X, y), NEW)


@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.8, pos_label="ill"),
        FixedThresholdClassifier(svm.SVC(), threshold=0.4, pos_label="ill"),
        FixedThresholdClassifier(FOREST),
        FixedThresholdClassifier(FOREST, threshold=0.25, pos_label="ill"),
        FixedThresholdClassifier(FrozenEstimator(LogisticRegression().fit(X, TWO)), threshold=0.3),
        TunedThresholdClassifierCV(make_pipeline(StandardScaler(), LogisticRegression()), cv=2, thresholds=7),
        CalibratedClassifierCV(svm.SVC(), cv=2),
        CalibratedClassifierCV(make_pipeline(StandardScaler(), svm.LinearSVC()), cv=2, ensemble=False),
    ],
    ids=lambda step: type(step).__name__,
)
@pytest.mark.parametrize("positive", ["ill", "well"])
def test_thresholds_and_calibration(model, positive):
    assert_same_scores(clone(model).fit(X, TWO), NEW, positive)


def test_a_tree_rounds_as_scikit_learn_does_beside_its_threshold():
    for low, high in rng.normal(size=(10, 2)):
        tree = DecisionTreeRegressor().fit(pd.DataFrame({"x": [low, high]}), [0, 1])
        near = np.float32(tree.tree_.threshold[0])
        edges = near + np.float64(np.spacing(near)) * np.arange(-4, 5) / 2
        values = np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
        assert_same_scores(tree, pd.DataFrame({"x": values}))


@pytest.mark.parametrize(
    "model",
    [FOREST, ensemble.ExtraTreesClassifier(4, random_state=0), make_pipeline(SimpleImputer(), LogisticRegression())],
    ids=lambda step: type(step).__name__,
)
def test_a_model_that_learnt_from_gaps_takes_them(model):
    assert_same_scores(clone(model).fit(X.mask(X < 2), TWO), NEW.mask(NEW < 2))


def test_an_imputer_drops_the_features_that_it_never_saw():
    model = make_pipeline(SimpleImputer(), Ridge())
    with pytest.warns(UserWarning, match="Skipping"):
        signature = assert_same_scores(model.fit(X.assign(b=np.nan), VALUE), NEW)
    assert "b" not in signature.features


@pytest.mark.parametrize("model", [FOREST, svm.SVC(), LogisticRegression()], ids=lambda step: type(step).__name__)
def test_a_model_that_never_saw_a_gap_refuses_one(model):
    signature = Signature(clone(model).fit(X, TWO), positive="ill")
    with pytest.raises(ValueError, match="Sample 3 has no value .NaN. for 'a'"):
        signature.predict(NEW.assign(a=NEW["a"].mask(NEW.index == 3)))


def test_text_columns_reach_their_encoder():
    def with_site(table):
        return table.assign(site=np.resize(["north", "south", "east"], len(table)))

    columns = ColumnTransformer([("site", OneHotEncoder(drop="first"), ["site"])], remainder=StandardScaler())
    signature = assert_same_scores(make_pipeline(columns, Ridge()).fit(with_site(X), VALUE), with_site(NEW))
    with pytest.raises(ValueError, match="got 'west'"):
        signature.predict(NEW.assign(site="west"))
    with pytest.raises(ValueError, match="Column 'a' holds text"):
        signature.predict(with_site(NEW).assign(a="high"))


class Doubled(StandardScaler):
    def transform(self, X):
        return 2 * super().transform(X)


class Contrary(LogisticRegression):
    def predict(self, X):
        return super().predict(X)[::-1]


class Renamed(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, y)


def test_a_subclass_that_only_changes_fit_is_saved():
    assert_same_scores(Renamed().fit(X, TWO), NEW)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([Doubled(), svm.SVC()], "step 'doubled' .Doubled.: its transform is code of its own"),
        ([Contrary()], "step 'contrary' .Contrary.: its predict is code"),
        ([KNNImputer(), svm.SVC()], "step 'knnimputer' .KNNImputer."),
        ([KNeighborsClassifier()], "KNeighborsClassifier"),
        ([FunctionTransformer(np.sqrt), svm.SVC()], "FunctionTransformer.*np.log2"),
        ([SimpleImputer(add_indicator=True), svm.SVC()], "add_indicator"),
        ([svm.SVC(kernel=lambda a, b: np.dot(a, b.T))], "SVC.*kernel"),
        ([ColumnTransformer([("inner", KNNImputer(), [0])]), svm.SVC()], "'columntransformer__inner' .KNNImputer."),
        ([GridSearchCV(svm.SVC(), {"C": [1]}, cv=2, refit=False)], "refit=False"),
        ([CalibratedClassifierCV(FOREST, cv=2)], "no probabilities of its own"),
        ([StandardScaler()], "last step must be a model"),
    ],
)
def test_other_steps_are_refused_by_name(steps, message):
    with pytest.raises(ValueError, match=message):
        Signature(make_pipeline(*steps).fit(X, TWO), positive="ill")


def test_a_linear_model_with_a_link_is_not_mistaken_for_a_plain_one():
    with pytest.raises(ValueError, match="PoissonRegressor"):
        Signature(linear_model.PoissonRegressor().fit(X, np.abs(VALUE)))


def test_an_unfitted_model_is_refused():
    with pytest.raises(NotFittedError):
        Signature(make_pipeline(StandardScaler(), svm.SVC()))
