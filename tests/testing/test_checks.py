"""The suite can fail: each of these estimators breaks one promise."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier

from omicsig._core.operations import Linear
from omicsig.testing import Case, _checks, check_contract, check_saving
from omicsig.zerosum import ZeroSumClassifier, ZeroSumClassifierCV


class RemembersItsFirstSelection(SelectKBest):
    """The classic leak: features that were chosen once, on all samples, serve in every fold."""

    first = None

    def fit(self, X, y):
        super().fit(X, y)
        if RemembersItsFirstSelection.first is None or len(X) >= RemembersItsFirstSelection.first[0]:
            RemembersItsFirstSelection.first = len(X), self.scores_
        self.scores_ = RemembersItsFirstSelection.first[1]
        return self


class CentresTheNewSamples(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.feature_names_in_ = np.asarray(X.columns)
        return self

    def transform(self, X):
        return np.asarray(X - X.mean(axis=0))


class IgnoresSubjects(ZeroSumClassifierCV):
    def fit(self, X, y, sample_weight=None, groups=None):
        return super().fit(X, y, groups=np.arange(len(y)))


class WritesToItsInput(RidgeClassifier):
    def fit(self, X, y):
        X.iloc[0, 0] = 0.0
        return super().fit(X, y)


class ForgetsItsIntercept(ZeroSumClassifier):
    def prediction_operations(self):
        return [Linear(self.coef_.T, np.zeros(1))]


@pytest.mark.parametrize(
    ("estimator", "check", "message"),
    [
        (RemembersItsFirstSelection(), _checks.check_no_skill_on_noise, "skill on pure noise"),
        (RemembersItsFirstSelection(), _checks.check_no_skill_on_repeated_noise, "skill on pure noise"),
        (RandomForestClassifier(40, oob_score=True), _checks.check_no_skill_on_repeated_noise, "out-of-bag"),
        (CentresTheNewSamples(), _checks.check_rows_are_independent, "depends on the other samples"),
        (IgnoresSubjects(), _checks.check_inner_folds_keep_subjects, "split a subject"),
        (WritesToItsInput(), _checks.check_inputs_are_unchanged, "changed the caller's table"),
        (ZeroSumClassifier(alpha=100), _checks.check_finds_a_signal, "misses a strong signal"),
        (ForgetsItsIntercept(), check_saving, "are different"),
    ],
)
def test_a_broken_promise_is_caught(estimator, check, message):
    RemembersItsFirstSelection.first = None
    with pytest.raises(AssertionError, match=message):
        check(Case(estimator))


def test_a_leaky_estimator_does_not_pass():
    with pytest.raises(AssertionError):
        check_contract(RemembersItsFirstSelection())
