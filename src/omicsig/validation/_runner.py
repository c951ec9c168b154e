"""Running one fold: fit on its training rows, and score the rest."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import sklearn

from omicsig._core.arrays import Ints, Values
from omicsig._core.cache import Cache, active_cache
from omicsig._core.estimator import Estimator
from omicsig._core.parallel import one_blas_thread
from omicsig._core.scoring import fitted_steps
from omicsig._core.text import listed
from omicsig._core.warnings import muted, warn
from omicsig.dataset import Dataset
from omicsig.validation._failures import NO_FEATURES, explained
from omicsig.validation._feeding import as_input, can_be_named, stamp, ways_to_feed
from omicsig.validation._fitting import Fitter
from omicsig.validation._folds import Fold, draw_folds, first_pass, lacking_class
from omicsig.validation._no_panel import NoPanel, NoPanelClassifier
from omicsig.validation._panels import read_panel
from omicsig.validation._permutations import Shuffler
from omicsig.validation._predictions import Predictions
from omicsig.validation._study import Study
from omicsig.validation._tasks import Task, choose_task, require_made_for

Job = tuple[int, Fold] | int  # a fold and its place among all folds, or the number of a null run


def predict(
    task: Task, model: Any, study: Study, X: Any, fold: Fold, count: int = 0, *, calls: bool = True
) -> Predictions:
    """Score `X`, the test rows of the study's fold number `count`. The headline figure needs no `calls`."""
    rows = fold.test
    score, call = task.respond(*_last_step(model, X), calls=calls)
    if (unscored := np.isnan(score).any(axis=1) | (call < 0)).any():
        msg = f"The model gave no score, or an unknown class, for samples {listed(study.frame.index[rows[unscored]])}."
        raise ValueError(msg)
    repeat, number = np.full(len(rows), fold.repeat), np.full(len(rows), count)
    return Predictions(rows, study.subject[rows], repeat, number, task.truth(study, rows), score, call)


def _last_step(model: Any, X: Any) -> tuple[Any, Any]:
    """The step that predicts, and its input; so that scores and calls need the other steps only once."""
    *steps, last = fitted_steps(model)
    for step in steps:
        X = step.transform(X) if hasattr(step, "transform") else X  # a resampler acts only in fit
    return last, X


@dataclass(eq=False)
class Runner:
    """All that a worker needs for any fold of any run. Run 0 has the real outcomes; the others are null runs."""

    fitter: Fitter
    study: Study
    seed: int
    cv: Any = None  # the folds of a null run
    task: Task = field(default_factory=Task)
    named: bool = False  # whether the model needs DataFrames; arrays are many times faster
    cache: Cache = field(default_factory=Cache)
    config: dict[str, Any] = field(default_factory=sklearn.get_config)

    @classmethod
    def of(cls, model: Any, data: Dataset, random_state: int) -> Self:
        """Raises if there is nothing in the study for this model to learn."""
        fitter = Fitter(model)
        study = Study.of(data, with_auxiliary=fitter.uses_auxiliary_samples, outcome_columns=fitter.outcome_columns)
        if data.kind is None or not study.labelled.any():
            msg = "The Dataset has no outcome to predict. Name its column with target=, or with duration= and event=."
            raise ValueError(msg)
        if not study.frame.shape[1]:
            msg = "The Dataset has no features."
            raise ValueError(msg)
        if not study.classes:
            require_made_for(fitter.model, study)
        elif len(present := set(study.y[study.labelled].tolist())) < 2:
            msg = f"The target {data.roles.target!r} has only one class, {listed(present)}. A classifier needs two."
            raise ValueError(msg)
        return cls(fitter, study, int(np.random.SeedSequence(random_state).generate_state(1)[0]))

    def fit_final(self) -> Any:
        """Fit on all labelled samples, and learn from that how the model is to be fed and read."""
        study, rows = self.study, self.study.in_order(np.flatnonzero(self.study.trainable))
        seed = self._seed(0, 0)
        with one_blas_thread(), self._working("The fit on all labelled samples"):
            ways, errors = ways_to_feed(self.fitter.model, study), {}
            for named in ways:
                try:
                    model, self.named = self._fit(study, rows, seed, named=named), named
                    break
                except Exception as error:
                    errors[named] = error
            else:
                raise errors[True]  # which can name the cell at fault
            if not self.named and (errors or study.frame.columns.inferred_type.startswith("mixed")):
                model.takes_arrays_ = not isinstance(next(fitted_steps(model)), Estimator)
            elif not self.named and not can_be_named(model):
                model = self._fit(study, rows, seed, named=True)
        self.task = choose_task(model, study)
        stamp(model, study)
        return model

    def refit(self, study: Study, what: str) -> Any:
        """After `fit_final`, fit on an altered study. The model takes a DataFrame if `named`, else an array."""
        with self._working(what):
            return self._fit(study, study.in_order(np.flatnonzero(study.trainable)), self._seed(0, 0), named=self.named)

    def __call__(self, job: Job) -> Any:
        return self._run_null(job) if isinstance(job, int) else self._run_fold(*job)

    @cached_property
    def shuffler(self) -> Shuffler:
        return Shuffler(self.study)

    def _run_fold(self, count: int, fold: Fold) -> tuple[Fold, Predictions]:
        started = time.thread_time()
        with muted() as notes, self._working(str(fold).capitalize()):
            model, predictions = self._fit_and_score(self.study, fold, 0, count)
            panel = read_panel(model, self.names, self.study.positive)["weight"]
        done = replace(fold, panel=panel, notes=tuple(dict.fromkeys(notes)), seconds=time.thread_time() - started)
        return done, predictions

    def _run_null(self, run: int) -> float:
        """The headline figure of one pass over the folds, after shuffling the outcomes."""
        study = self.study.relabelled(self.shuffler.draw(np.random.default_rng([self.seed, run])))
        parts = []
        for count, fold in enumerate(first_pass(draw_folds(self.cv, study), study)):
            fold = replace(fold, test=fold.test[study.labelled[fold.test]])
            if lacking_class(fold, study):
                return np.nan
            try:
                with muted(), self._working(f"Permutation {run}, {fold},"):
                    parts += [self._fit_and_score(study, fold, run, count)[1]] if len(fold.test) else []
            except ValueError:
                if lacking_class(fold, study, fewest=2):  # the user's folds need not suit shuffled labels
                    return np.nan
                raise
        return self.task.statistic(Predictions.join(parts))[0]

    def score_with(self, model: Any, rows: Ints) -> Predictions:
        """Score samples with the final model."""
        with self._working("Scoring with the final model"):
            X = as_input(model, self.study.X(rows, named=True))
            return predict(self.task, model, self.study, X, Fold(-1, -1, rows[:0], rows), -1)

    @cached_property
    def names(self) -> Values:
        return self.study.frame.columns.to_numpy()

    def _seed(self, run: int, count: int) -> int:
        return int(np.random.SeedSequence([self.seed, run, count]).generate_state(1)[0] >> 1)

    def _fit(self, study: Study, rows: Ints, seed: int, *, named: bool) -> Any:
        X, y = study.X(rows, named=named), study.outcome(rows)
        try:
            return self.fitter.fit(X, y, lambda name: study.metadata(name, rows), seed)
        except ValueError as error:
            # In a search, one setting that selects nothing says nothing about the others.
            if NO_FEATURES not in str(error) or any(hasattr(part, "error_score") for part in self.fitter.parts):
                raise
        warn("The panel is empty: a selector kept no feature. The model predicts the base rate.")
        return (NoPanelClassifier if study.classes else NoPanel)().fit(X, y)

    def _fit_and_score(self, study: Study, fold: Fold, run: int, count: int) -> tuple[Any, Predictions]:
        model = self._fit(study, fold.train, self._seed(run, count + 1), named=self.named)
        return model, predict(self.task, model, study, study.X(fold.test, named=self.named), fold, count, calls=not run)

    @contextlib.contextmanager
    def _working(self, what: str) -> Iterator[None]:
        token = active_cache.set(self.cache)
        try:
            with sklearn.config_context(**self.config):
                yield
        except Warning:  # one that the user has turned into an error
            raise
        except Exception as error:
            raise explained(error, what, self.fitter.model, self.study) from error
        finally:
            active_cache.reset(token)
