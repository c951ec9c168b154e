"""Splitters that keep each subject's samples together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import model_selection as sk

from omicsig._core.arrays import Floats, Ints, Split, Values
from omicsig._core.estimator import generator
from omicsig._core.subjects import encode_groups
from omicsig._core.text import counted, listed, plain

_MOST_LEFT_OUT = 5_000  # subjects; the folds' rows alone take memory by the square of this
_PLAIN_FOLDS = (sk.KFold, sk.StratifiedKFold, sk.RepeatedKFold, sk.RepeatedStratifiedKFold)


class _SubjectSplitter(sk.BaseCrossValidator):
    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds for these samples."""
        return sum(1 for _ in self.split(X, y, groups))


def _count_samples(*columns: Any) -> int:
    return next(len(column) for column in columns if column is not None)


def _split_off(is_test: Values) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


class SubjectKFold(_SubjectSplitter):
    """Repeated, stratified folds of whole subjects. They depend on the subjects' ids, not on the order of rows.

    Classes, events and the range of a continuous outcome are spread evenly. A subject with several classes
    counts under the rarest.

    Parameters
    ----------
    n_splits : int, default=5
        Folds per repeat; fewer if a class has fewer subjects, so that each fold holds every class. Exactly as
        many as there are subjects leaves one out at a time.
    n_repeats : int, default=1
        How often the folds are drawn.
    random_state : int, default=0
        The seed of the draws.

    Examples
    --------
    >>> y, patient = [0, 0, 0, 1, 1, 1], ["a", "a", "b", "c", "d", "d"]
    >>> [test.tolist() for _, test in SubjectKFold().split(None, y, patient)]
    [[2, 4, 5], [0, 1, 3]]
    """

    def __init__(self, n_splits: int = 5, *, n_repeats: int = 1, random_state: Any = 0) -> None:
        self.n_splits, self.n_repeats, self.random_state = n_splits, n_repeats, random_state

    def split(self, X: Any, y: Any = None, groups: ArrayLike | None = None) -> Iterator[Split]:
        """Yield the training and test rows of each fold. Without `groups`, each sample is its own subject."""
        if self.n_splits < 2 or self.n_repeats < 1:
            msg = f"Cross-validation needs at least 2 folds and 1 repeat; got {self.n_splits} and {self.n_repeats}."
            raise ValueError(msg)
        subject, n_subjects = encode_groups(groups, _count_samples(X, y, groups))
        order, most = _strata(y, subject, n_subjects, self.n_splits)
        n_splits = n_subjects if self.n_splits == n_subjects else min(self.n_splits, most)
        _require_few_folds(n_splits)
        rng, fold = generator(self.random_state), np.empty(n_subjects, np.int64)
        for _ in range(self.n_repeats):
            fold[np.lexsort((rng.random(n_subjects), order))] = np.arange(n_subjects) % n_splits
            yield from [_split_off(fold[subject] == number) for number in range(n_splits)]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds for these samples; without them, the most that there can be."""
        return self.n_splits * self.n_repeats if y is None else super().get_n_splits(X, y, groups)


def _strata(y: Any, subject: Ints, n_subjects: int, n_splits: int) -> tuple[Values, int]:
    """The order in which to deal subjects to folds, with ties to be shuffled; and the most folds it can fill."""
    _require_subjects(n_subjects, "With one sample, or several of one person, there is")
    if y is None:
        return np.zeros(n_subjects), n_subjects
    if np.ndim(y) == 2 and np.shape(y)[1] == 2:
        event = np.asarray(y["event"] if isinstance(y, pd.DataFrame) else np.asarray(y)[:, 1], dtype=float)
        has_event = np.bincount(subject, event) > 0
        _require_subjects(has_event.sum(), "The event was seen in")
        return has_event, int(has_event.sum())
    values = np.ravel(y)
    codes, labels = pd.factorize(values, sort=True)
    if len(labels) > {"f": 2, "i": max(10, n_subjects // 4)}.get(values.dtype.kind, np.inf):
        means: Floats = np.bincount(subject, values) / np.bincount(subject)
        return np.searchsorted(np.sort(means), means) // n_splits, n_subjects
    holds = np.zeros((n_subjects, len(labels)), bool)
    holds[subject, codes] = True
    sizes = holds.sum(axis=0)
    _require_subjects(sizes.min(), f"Class {plain(labels[sizes.argmin()])!r} has")
    # Of equally rare classes, the first subject's goes first, so that renaming the labels changes nothing.
    rarest = holds[:, np.lexsort((holds.argmax(axis=0), sizes))].argmax(axis=1)
    # Mixed subjects stand between the two classes, so that each class is one run and reaches every fold.
    return 2 * rarest + (holds.sum(axis=1) > 1), int(sizes.min())


def _require_subjects(count: int, where: str) -> None:
    if count < 2:
        msg = (
            f"{where} only {counted(count, 'subject')}: too few subjects to cross-validate, which takes 2, and 3 or "
            "more for a model that tunes itself. Add subjects, or merge or leave out a class."
        )
        raise ValueError(msg)


def _require_few_folds(count: int) -> None:
    if count > _MOST_LEFT_OUT:
        msg = (
            f"That would be {count:,} folds, and the limit is {_MOST_LEFT_OUT:,}. With so many subjects, "
            "cv=10 gives nearly the same estimate."
        )
        raise ValueError(msg)


class LeaveOneSubjectOut(_SubjectSplitter):
    """A fold for each subject.

    Its AUC compares scores from different models, which biases it downwards. Use it to reproduce a paper.
    It takes at most 5,000 subjects.

    Examples
    --------
    >>> [test.tolist() for _, test in LeaveOneSubjectOut().split(None, groups=["b", "a", "b"])]
    [[1], [0, 2]]
    """

    def split(self, X: Any, y: Any = None, groups: ArrayLike | None = None) -> Iterator[Split]:
        """Yield the training and test rows of each fold. Without `groups`, each sample is its own subject."""
        subject, n_subjects = encode_groups(groups, _count_samples(X, y, groups))
        _require_subjects(n_subjects, "With one sample, or several of one person, there is")
        _require_few_folds(n_subjects)
        for number in range(n_subjects):
            yield _split_off(subject == number)


class LeaveOneBatchOut(_SubjectSplitter):
    """A fold for each batch or site, which `evaluate` takes from the `Dataset`.

    A subject with samples in the left-out batch is left out of training altogether.

    Examples
    --------
    >>> folds = LeaveOneBatchOut().split(None, groups=list("abbc"), batches=[1, 1, 2, 2])
    >>> [(train.tolist(), test.tolist()) for train, test in folds]
    [([3], [0, 1]), ([0], [2, 3])]
    """

    def split(
        self, X: Any, y: Any = None, groups: ArrayLike | None = None, batches: ArrayLike | None = None
    ) -> Iterator[Split]:
        """Yield the training and test rows of each fold. Without `batches`, `groups` are taken to be them."""
        n_samples = _count_samples(X, y, groups, batches)
        subject, _ = encode_groups(groups, n_samples)
        batch, n_batches = encode_groups(groups if batches is None else batches, n_samples)
        if n_batches < 2 or (groups is None and batches is None):
            msg = "LeaveOneBatchOut needs two or more batches. Name their column with Dataset(..., batch=)."
            raise ValueError(msg)
        for number in range(n_batches):
            if not len(train := np.flatnonzero((np.bincount(subject, batch == number) == 0)[subject])):
                msg = "One batch holds samples of every subject, so leaving it out leaves nobody to train on."
                raise ValueError(msg)
            yield train, np.flatnonzero(batch == number)


def subject_twin(cv: Any, random_state: Any = 0) -> Any:
    """The subject splitter that stands in for a count or for plain folds. Any other `cv` is returned as it is."""
    if cv is None or isinstance(cv, int | np.integer):
        return SubjectKFold(5 if cv is None else int(cv), random_state=random_state)
    if type(cv) in _PLAIN_FOLDS:
        repeats, seed = getattr(cv, "n_repeats", 1), random_state if cv.random_state is None else cv.random_state
        return SubjectKFold(cv.get_n_splits() // repeats, n_repeats=repeats, random_state=seed)
    return LeaveOneSubjectOut() if type(cv) is sk.LeaveOneOut else cv


def checked_splits(cv: Any, y: Any, groups: Values, X: Any = None) -> list[Split]:
    """The folds of a splitter or a list of index pairs. One that splits a subject is refused."""
    subject, _ = encode_groups(groups, len(groups))
    if hasattr(cv, "split"):
        wants_groups = not hasattr(cv, "get_metadata_routing") or cv.get_metadata_routing().consumes(
            "split", ["groups"]
        )
        pairs = cv.split(np.zeros((len(groups), 1)) if X is None else X, y, groups if wants_groups else None)
    else:
        pairs = cv
    if isinstance(cv, sk.LeaveOneOut | sk.LeaveOneGroupOut):
        _require_few_folds(subject.max() + 1)
    splits = [(_positions(train, len(groups)), _positions(test, len(groups))) for train, test in pairs]
    if not splits:
        msg = "cv gave no folds. If it is a generator that was used before, make it a list."
        raise ValueError(msg)
    for number, (train, test) in enumerate(splits, 1):
        in_train = np.bincount(subject[train], minlength=len(groups)) > 0
        if len(both := test[in_train[subject[test]]]):
            msg = (
                f"Fold {number} of {type(cv).__name__ if hasattr(cv, 'split') else 'cv'} splits a subject between "
                f"training and test: {listed(pd.unique(groups[both]))}. The model would be tested on subjects it "
                "has seen. Use omicsig.validation.SubjectKFold, or leave cv out."
            )
            raise ValueError(msg)
    return splits


def _positions(rows: ArrayLike, n_samples: int) -> Ints:
    places = np.asarray(rows)
    places = np.flatnonzero(places) if places.dtype == bool and len(places) == n_samples else places
    if (
        places.ndim != 1
        or places.dtype.kind not in "iu"
        or not len(places)
        or not 0 <= places.min() <= places.max() < n_samples
    ):
        msg = (
            f"Each fold of cv needs training and test rows, as positions from 0 to {n_samples - 1}; got {places!r:.80}."
        )
        raise ValueError(msg)
    return places.astype(np.int64, copy=False)


def inner_splits(y: Any, groups: ArrayLike | None, cv: Any = 5, *, random_state: Any = 0) -> list[Split]:
    """The folds on which an estimator tunes itself, by subject whatever `cv` is.

    A count gives `SubjectKFold`. So do `KFold` and `StratifiedKFold` if subjects repeat. Any other splitter, or
    list of index pairs, is refused if it splits a subject.

    Examples
    --------
    >>> len(inner_splits([0, 0, 0, 1, 1, 1], ["a", "a", "b", "c", "d", "d"], cv=10))
    2
    """
    subject, n_subjects = encode_groups(groups, len(y))
    if n_subjects < len(y) or cv is None or isinstance(cv, int | np.integer):
        cv = subject_twin(cv, random_state)
    if isinstance(cv, SubjectKFold | LeaveOneSubjectOut):
        return list(cv.split(None, y, subject))
    return checked_splits(cv, y, subject if groups is None else np.asarray(groups))
