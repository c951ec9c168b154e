"""An estimator as the contract suite runs it."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import omicsig
from omicsig.dataset import Dataset
from omicsig.datasets import simulate_study
from omicsig.survival import CoxPH


@dataclass(frozen=True)
class Case:
    """An estimator, and what the contract suite must know to run it.

    Parameters
    ----------
    estimator : estimator
        With settings that make it quick. A transformer is run in front of a plain linear model.
    prepare : callable, optional
        Turns a simulated `Dataset` of log intensities into what the estimator takes, such as counts or views.
        It works row by row, and never looks at the outcome.
    expected_failures : dict, optional
        The name of each check of scikit-learn's that does not apply, and why.
    kind : {"binary", "multiclass", "regression", "survival"}, optional
        The outcome to simulate. By default that which the estimator's tags call for, else "binary".
    """

    estimator: Any
    prepare: Callable[[Dataset], Dataset] | None = None
    expected_failures: Mapping[str, str] = field(default_factory=dict)
    kind: Any = None

    @property
    def outcome(self) -> Any:
        """The kind of outcome that is simulated."""
        by_tag = {"regressor": "regression", "survival": "survival"}
        return self.kind or by_tag.get(get_tags(self.estimator).estimator_type, "binary")

    def study(self, n_subjects: int = 30, n_features: int = 24, **options: Any) -> Dataset:
        """A simulated study for this estimator."""
        data = simulate_study(n_subjects, n_features, kind=self.outcome, **options)
        return data if self.prepare is None else self.prepare(data)

    def model(self) -> Any:
        """A fresh model that predicts with this estimator."""
        if hasattr(self.estimator, "predict"):
            return clone(self.estimator)
        last = {"regression": Ridge, "survival": CoxPH}.get(self.outcome, RidgeClassifier)
        return make_pipeline(clone(self.estimator), last())


def all_estimators() -> list[type]:
    """Every public estimator class of omicsig."""
    packages = [found.name for found in pkgutil.iter_modules(omicsig.__path__) if found.name not in ("_core", "extend")]
    modules = [importlib.import_module(f"omicsig.{name}") for name in packages]
    members = {getattr(module, name) for module in modules for name in module.__all__ if name[0].isupper()}
    classes = (member for member in members if isinstance(member, type) and issubclass(member, BaseEstimator))
    return sorted(classes, key=lambda member: member.__name__)
