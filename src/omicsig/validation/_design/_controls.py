"""One fit on a training cohort, and the controls that refit it against a fixed validation cohort."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from omicsig._core.arrays import Floats
from omicsig._core.inputs import columns_by_name
from omicsig._core.scoring import fitted_steps
from omicsig._core.summary import Summarised, Summary
from omicsig._core.text import counted
from omicsig._core.warnings import muted, warn
from omicsig.dataset import Dataset
from omicsig.validation._design._cohorts import deal_subjects
from omicsig.validation._evaluate import evaluate
from omicsig.validation._evaluation import Evaluation
from omicsig.validation._folds import Fold
from omicsig.validation._panels import input_names, read_panel
from omicsig.validation._permutations import Shuffler, permutation_test
from omicsig.validation._results import through_steps
from omicsig.validation._runner import Runner, predict
from omicsig.validation._splits import LeaveOneSubjectOut
from omicsig.validation._study import Study
from omicsig.validation._training_record import TrainingRecord
from omicsig.validation._validate import validate
from omicsig.validation._workers import Workers

Model = TypeVar("Model")
OPTIMISTIC = (
    "Optimistic: the panel and all steps before it were locked after seeing every training subject's true label, "
    "so this checks the last model only, and not the procedure."
)


@dataclass(frozen=True, repr=False, eq=False)
class Control(Summarised):
    """A model's figure on a validation cohort, beside those of many refits.

    Attributes
    ----------
    name : str
    observed : float
        The `metric` of the model that was fitted on the training cohort as it is.
    runs : ndarray
        That of each refit.
    metric : str
        "auc", "r" or "concordance".
    p_value : float or None
        With shuffled labels, (1 + runs at least as good as `observed`) / (1 + runs).
    optimistic : bool
        Whether the panel was locked.
    """

    name: str
    observed: float
    runs: Floats
    metric: str
    p_value: float | None
    optimistic: bool

    def _summary(self) -> Summary:
        low, lower, median, upper, high = np.percentile(self.runs, [0, 25, 50, 75, 100])
        refitted = "with the panel locked" if self.optimistic else "of the whole procedure"
        summary = Summary(f"{self.name}: {counted(len(self.runs), 'run')} {refitted}")
        summary.add("observed", f"{self.metric} {self.observed:.3f} on the validation cohort")
        summary.add("runs", f"median {median:.3f}, quartiles {lower:.3f} to {upper:.3f}, range {low:.3f} to {high:.3f}")
        if self.p_value is not None:
            summary.add("p-value", f"{self.p_value:.3g}")
        if self.optimistic:
            summary.add("warning", OPTIMISTIC)
        return summary


def train(model: Model, data: Dataset, *, random_state: int = 0) -> Model:
    """Fit a clone of `model` once on all labelled samples, as `evaluate` fits its final model.

    Subjects and the sample table reach the steps that ask for them. The result is ready for `validate`, which
    refuses these samples, and for `Signature`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from omicsig.datasets import simulate_counts
    >>> train(GaussianNB(), simulate_counts(n_genes=50)).positive_
    'cancer'
    """
    return _Refits(model, data, random_state).model


def shuffled_labels(
    model: Any,
    training: Dataset,
    validation: Dataset,
    *,
    n_runs: int = 100,
    locked_panel: bool = False,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Control:
    """Refit on shuffled training labels, and score each fit against the true labels of the validation cohort.

    Labels move between whole subjects, and within batches. The runs should centre on chance. Single ones can lie far
    from it when one strong pattern separates the classes, since chance decides which way a model reads it.

    Parameters
    ----------
    model : estimator
        Any scikit-learn estimator, Pipeline or search, with every step that learns from data inside it.
    training, validation : Dataset
        All that the model may see, such as `Cohorts.development`; and other subjects.
    n_runs : int, default=100
        The p-value is at least 1 / (n_runs + 1).
    locked_panel : bool, default=False
        The form of Best et al. (2017): keep the panel that the true labels chose, and refit only the last model.
        It is quick, and its result says that it is optimistic.
    n_jobs : int, optional
        Cores to use; all by default. The result does not depend on it.
    random_state : int, default=0

    Returns
    -------
    Control

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from omicsig.datasets import simulate_counts
    >>> cohorts = [simulate_counts(n_genes=50, effect=2, cohort=cohort) for cohort in (0, 1)]
    >>> shuffled_labels(RidgeClassifier(), *cohorts, n_runs=19).p_value
    0.05
    """
    refits, validation = _prepare(model, training, validation, locked_panel, random_state)
    study, shuffler = refits.study, Shuffler(refits.study)
    control = refits.against(validation, lambda rng: study.relabelled(shuffler.draw(rng)), n_runs, n_jobs)
    test = permutation_test(control.observed, shuffler, lambda _: control.runs, n_runs, early_stop=False)
    return replace(control, name="Shuffled training labels", p_value=test.p_value, optimistic=locked_panel)


def redrawn_training(
    model: Any,
    training: Dataset,
    validation: Dataset,
    *,
    share: float = 0.7,
    n_runs: int = 100,
    locked_panel: bool = False,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Control:
    """Refit on random parts of the training subjects, and score each fit on the same validation cohort.

    The spread of the runs shows how much the result owes to who was trained on. It is no confidence interval, as
    the validation subjects stay the same.

    Parameters
    ----------
    model, training, validation, n_runs, locked_panel, n_jobs, random_state
        As in `shuffled_labels`.
    share : float, default=0.7
        The share of each class's subjects that a run is trained on.

    Returns
    -------
    Control

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from omicsig.datasets import simulate_counts
    >>> cohorts = [simulate_counts(n_genes=50, effect=2, cohort=cohort) for cohort in (0, 1)]
    >>> bool(redrawn_training(RidgeClassifier(), *cohorts, n_runs=10).runs.min() > 0.8)
    True
    """
    if not 0 < share < 1:
        msg = f"share must lie between 0 and 1, got {share}. For 70% of the subjects, pass 0.7."
        raise ValueError(msg)
    refits, validation = _prepare(model, training, validation, locked_panel, random_state)
    study, shares = refits.study, np.array([share, 1 - share])

    def redraw(rng: np.random.Generator) -> Study:
        return replace(study, trainable=study.trainable & (deal_subjects(study, shares, rng) == 0))

    control = refits.against(validation, redraw, n_runs, n_jobs)
    return replace(control, name="Redrawn training sets", optimistic=locked_panel)


def locked_panel_leave_one_out(
    model: Any, data: Dataset, *, n_jobs: int | None = None, random_state: int = 0
) -> Evaluation:
    """Choose the panel on all subjects, and then leave each out of the last model only, as Best et al. (2017) do.

    Every left-out subject has helped to choose the panel, so even noise scores well. This is for comparing with
    published figures: it warns, and its result says that it is optimistic. For an estimate, use `evaluate`.
    The normalisation and the classifier's settings are locked with the panel, where the paper redoes them.

    Returns
    -------
    Evaluation
        Of the last model, on the panel's values.
    """
    last, locked = _lock(train(model, data, random_state=random_state), data)
    warn(OPTIMISTIC)
    with muted():
        result = evaluate(last, locked, cv=LeaveOneSubjectOut(), n_jobs=n_jobs, random_state=random_state)
    result.cautions.append(OPTIMISTIC)
    return result


class _Refits:
    """A model fitted on a training cohort, and the means to fit it again on altered ones."""

    def __init__(self, model: Any, data: Dataset, random_state: int) -> None:
        self._runner = Runner.of(model, data, random_state)
        self.study, self.model = self._runner.study, self._runner.fit_final()
        self.model.training_record_ = TrainingRecord.of(self.study)

    def against(
        self, validation: Dataset, alter: Callable[[np.random.Generator], Study], n_runs: int, n_jobs: int | None
    ) -> Control:
        if not isinstance(n_runs, int | np.integer) or n_runs < 1:
            msg = f"n_runs is a number of refits, 1 or more; got {n_runs!r}."
            raise ValueError(msg)
        observed = validate(self.model, validation)
        if np.isnan(observed.estimate):
            msg = f"The validation cohort gives no {observed.headline}: it needs a target, with every class present."
            raise ValueError(msg)

        runner, tested, cohort = self._runner, observed.tested, Study.of(validation)
        X = columns_by_name(cohort.frame, names := self.study.frame.columns).set_axis(names, axis=1)
        X, fold = X if runner.named else X.to_numpy(), Fold(0, 0, tested.row[:0], observed.entries.row)

        def run(number: int) -> float:
            study = alter(np.random.default_rng([runner.seed, number]))
            with muted():
                model = runner.refit(study, f"Run {number + 1}")
                score = predict(observed.task, model, cohort, X, fold, calls=False).score
            return observed.task.statistic(replace(tested, score=score[tested.row]))[0]

        runs = Workers(runner.fitter.parts, n_jobs, self.study.frame.size).map(run, range(n_runs), n_runs, "run")
        return Control("", observed.estimate, np.array(list(runs)), observed.headline, None, False)


def _prepare(
    model: Any, training: Dataset, validation: Dataset, locked_panel: bool, random_state: int
) -> tuple[_Refits, Dataset]:
    refits = _Refits(model, training, random_state)
    if not locked_panel:
        return refits, validation
    with muted():
        validate(refits.model, validation)  # refuses training samples while it can still know them
    return _Refits(*_lock(refits.model, training), random_state), _lock(refits.model, validation)[1]


def _lock(model: Any, data: Dataset) -> tuple[Any, Dataset]:
    """A fitted model's last step, unfitted, and the study as that step sees its panel.

    A step that does its own preprocessing gives the two through `panel_model` and `panel_values`.
    """
    last, names = list(fitted_steps(model))[-1], pd.Index(input_names(model))
    X, names = [(columns_by_name(data.X, names), names.to_numpy()), *through_steps(model, data)][-1]
    if hasattr(last, "panel_values"):
        last, values = last.panel_model(), last.panel_values(X).set_axis(data.X.index)
    else:
        values = pd.DataFrame(X).set_axis(data.X.index).set_axis(names, axis=1)
        last, values = clone(last), values[read_panel(last, names).index]
    return last, Dataset(values, data.samples, notes=[OPTIMISTIC], **asdict(data.roles))
