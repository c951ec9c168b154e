"""What every estimator must keep to. Each check takes a `Case`, and raises AssertionError if it is broken."""

import copy
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.model_selection import ShuffleSplit

from omicsig._core.warnings import muted
from omicsig.dataset import Dataset
from omicsig.stats import roc_auc
from omicsig.testing._case import Case
from omicsig.testing._saving import check_saving
from omicsig.testing._scikit_learn import check_scikit_learn
from omicsig.validation import Evaluation, evaluate, validate
from omicsig.validation._fitting import Fitter, parts
from omicsig.validation._study import Study

# About three standard errors above chance, for the mean of two studies of 60 subjects.
_MOST_BY_CHANCE = {"auc": 0.68, "r": 0.33, "concordance": 0.64}


def _evaluated(model: Any, data: Dataset, n_jobs: int = 1) -> Evaluation:
    with muted():
        return evaluate(model, data, cv=3, n_jobs=n_jobs)


def _fitted(model: Any, data: Dataset, rows: Any, X: Any = None) -> Any:
    """Fit outside the engine, and so without its cache."""
    study = Study.of(data)
    X = study.X(rows, named=True) if X is None else X
    with muted():
        return Fitter(model).fit(X, study.outcome(rows), lambda name: study.metadata(name, rows), seed=0)


def _scores(model: Any, data: Dataset) -> Any:
    with muted():
        return validate(model, data).scores["score"].to_numpy()


def _require_no_skill(case: Case, **options: Any) -> list[Evaluation]:
    results = [_evaluated(case.model(), case.study(60, 500, effect=0, random_state=seed, **options)) for seed in (1, 2)]
    headline = results[0].headline
    skill = np.mean([result.metrics.loc[headline, "estimate"] for result in results])
    assert skill < _MOST_BY_CHANCE[headline], f"It shows skill on pure noise: {headline} {skill:.2f}."
    return results


def check_no_skill_on_noise(case: Case) -> None:
    """Cross-validation finds nothing where there is nothing."""
    _require_no_skill(case)


def check_no_skill_on_repeated_noise(case: Case) -> None:
    """Nor when subjects have near-identical samples; and nor do its own out-of-bag scores."""
    results = _require_no_skill(case, samples_per_subject=2, subject_correlation=0.95)
    if hasattr(results[0].model, "oob_decision_function_") and results[0].data.kind == "binary":
        aucs = []
        for result in results:
            model = _fitted(case.model(), result.data, np.arange(len(result.data)))
            aucs.append(roc_auc(result.data.y == model.classes_[1], model.oob_decision_function_[:, 1]).estimate)
        assert np.mean(aucs) < _MOST_BY_CHANCE["auc"], f"Its out-of-bag AUC on pure noise is {np.mean(aucs):.2f}."


def check_inner_folds_keep_subjects(case: Case) -> None:
    """If it has a `cv`, it refuses one that splits a subject."""
    if "cv" not in case.estimator.get_params(deep=False):
        return
    model, data = case.model(), case.study(samples_per_subject=2)
    next(part for part, _, _ in parts(model) if type(part) is type(case.estimator)).cv = ShuffleSplit(
        2, test_size=0.4, random_state=0
    )
    try:
        _evaluated(model, data)
    except ValueError as error:
        if "subject" in str(error):
            return
        raise
    msg = "It tuned itself on folds that split a subject."
    raise AssertionError(msg)


def check_finds_a_signal(case: Case) -> None:
    """It finds strong markers, so the checks on noise mean something; and a model has a `panel_` of its inputs."""
    data = case.study(60, effect=3.0, n_markers=12)
    result = _evaluated(case.model(), data)
    skill = result.metrics.loc[result.headline, "estimate"]
    assert skill > _MOST_BY_CHANCE[result.headline], f"It misses a strong signal: {result.headline} {skill:.2f}."
    if hasattr(case.estimator, "predict"):
        panel = getattr(result.model, "panel_", None)
        assert isinstance(panel, pd.DataFrame), "A fitted model needs a DataFrame `panel_`."
        assert "weight" in panel, "panel_ needs a column `weight`."
        assert len(panel), "panel_ is empty."
        assert panel.index.isin(data.X.columns).all(), "panel_ must be indexed by the features."


def check_rows_are_independent(case: Case) -> None:
    """A sample gets the same score alone as among others, in any order."""
    data = case.study(40, effect=2.0)
    model, new = _fitted(case.model(), data, np.arange(30)), data.X.index[30:]
    together = _scores(model, data.subset(new))
    alone = [_scores(model, data.subset([sample]))[0] for sample in new[:4]]
    message = "A sample's score depends on the other samples."
    assert_allclose(alone, together[:4], rtol=1e-7, atol=1e-9, err_msg=message)
    assert_allclose(_scores(model, data.subset(new[::-1]))[::-1], together, rtol=1e-7, atol=1e-9, err_msg=message)


def check_inputs_are_unchanged(case: Case) -> None:
    """Fitting and predicting leave the caller's table as it was."""
    data = case.study(effect=2.0)
    X = data.X.copy()
    before = copy.deepcopy(X.to_numpy())
    with muted():
        _fitted(case.model(), data, np.arange(len(data)), X).predict(X)
    assert joblib.hash(X.to_numpy().tolist()) == joblib.hash(before.tolist()), "It changed the caller's table."


def check_cores_and_cache_change_nothing(case: Case) -> None:
    """The engine on two cores, with its cache, gives what plain fits on one core give."""
    data, model = case.study(effect=2.0, samples_per_subject=2), case.model()

    def with_cores(n_jobs: int) -> Any:
        for part, parameters, _ in parts(model):
            part.set_params(
                **{name: value for name, value in {"n_jobs": n_jobs, "random_state": 0}.items() if name in parameters}
            )
        return model

    result = _evaluated(with_cores(2), data, n_jobs=2)
    for n_jobs, fold in zip((1, 2, 1), result.folds, strict=True):
        plain = _scores(_fitted(with_cores(n_jobs), data, fold.train), data.subset(data.X.index[fold.test]))
        message = "Its scores depend on n_jobs, on the cache, or on earlier fits."
        assert_allclose(result.scores["score"].iloc[fold.test], plain, rtol=1e-7, atol=1e-9, err_msg=message)


CHECKS = (
    check_scikit_learn,
    check_no_skill_on_noise,
    check_no_skill_on_repeated_noise,
    check_inner_folds_keep_subjects,
    check_finds_a_signal,
    check_rows_are_independent,
    check_inputs_are_unchanged,
    check_cores_and_cache_change_nothing,
)


def check_contract(case: Any) -> None:
    """Run all of `CHECKS`, and `check_saving`, on an estimator or a `Case`.

    Raises
    ------
    AssertionError
        At the first check that fails.
    """
    case = case if isinstance(case, Case) else Case(case)
    for check in (*CHECKS, check_saving):
        check(case)
