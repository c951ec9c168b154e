"""What differs between kinds of outcome: how a model is read, and which figures are reported."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from omicsig._core.arrays import Floats, Ints, Values
from omicsig._core.estimator import Classifier
from omicsig._core.scoring import fitted_steps, orient, response_method
from omicsig._core.text import listed
from omicsig.stats._auc import auc_estimate
from omicsig.validation import _metrics as metrics
from omicsig.validation import _ranking_metrics as ranking
from omicsig.validation import _regression_metrics as regression
from omicsig.validation._metrics import HELD_OUT, Figure, Widening
from omicsig.validation._predictions import Predictions
from omicsig.validation._study import Study


class Task:
    """A continuous outcome; the base of the others."""

    headline = "r"  # the figure that permutations test
    labels: tuple[Any, ...] = ()  # what `call` numbers

    def truth(self, study: Study, rows: Ints) -> Floats:
        return study.y[rows].reshape(len(rows), -1)

    def respond(self, model: Any, X: Any, *, calls: bool) -> tuple[Floats, Ints]:
        """The scores and calls of a fitted model. Unless `calls` are asked for, they may be zeros."""
        score = np.asarray(model.predict(X), float).reshape(len(X), -1)
        if score.shape[1] > 1:
            msg = f"{type(model).__name__} predicts {score.shape[1]} columns, not one value or risk for each sample."
            raise ValueError(msg)
        return score, np.zeros(len(X), np.int64)

    def statistic(self, predictions: Predictions) -> tuple[float, bool]:
        """The headline figure, and whether it had to pool the scores of different folds."""
        return regression.correlation(predictions), regression.folds_too_small(predictions)

    def pull(self, repeat: Predictions) -> Floats:
        """How far each entry of one repeat pulls the headline figure."""
        return regression.correlation_pull(repeat)

    def headline_figure(self, predictions: Predictions, widening: Widening) -> Figure:
        return regression.correlation_figure(predictions, widening)

    def other_figures(self, predictions: Predictions, widening: Widening) -> dict[str, Figure]:
        return {"rmse": regression.rmse_figure(predictions, widening)}

    def figures(self, predictions: Predictions, *, cross_validated: bool, headline_only: bool) -> dict[str, Figure]:
        """Each metric with its interval."""
        if not len(predictions):
            msg = "There are no metrics, as no scored sample has a known outcome. The scores are in .scores."
            raise ValueError(msg)
        with np.errstate(invalid="ignore", divide="ignore"):  # a figure with no denominator is NaN
            widening = metrics.cross_validated(self.pull, predictions) if cross_validated else HELD_OUT
            figures = {self.headline: self.headline_figure(predictions, widening)}
            return figures if headline_only else figures | self.other_figures(predictions, widening)

    def by_subject(self, predictions: Predictions) -> Predictions:
        """One entry for each subject in each fold."""
        keys = (predictions.fold, predictions.subject)
        return replace(
            predictions.merged(*keys), truth=replace(predictions, score=predictions.truth).merged(*keys).score
        )

    def columns(self, predictions: Predictions) -> dict[str, Values]:
        """What users see of the entries."""
        return {"score": predictions.score[:, 0], "predicted": predictions.score[:, 0]}


class Survival(Task):
    headline = "concordance"

    def statistic(self, predictions: Predictions) -> tuple[float, bool]:
        return ranking.share_in_order(ranking.concordant_pairs, predictions)

    def pull(self, repeat: Predictions) -> Floats:
        return ranking.concordance_ranking(repeat)[1]

    def headline_figure(self, predictions: Predictions, widening: Widening) -> Figure:
        with_event = len(np.unique(predictions.subject[predictions.truth[:, 1] > 0]))
        estimate, _ = self.statistic(predictions)
        return ranking.ranking_figure(estimate, ranking.concordance_ranking, predictions, with_event, widening)

    def other_figures(self, predictions: Predictions, widening: Widening) -> dict[str, Figure]:
        return {}

    def by_subject(self, predictions: Predictions) -> Predictions:
        longest_first = predictions[np.argsort(-predictions.truth[:, 0], kind="stable")]
        return longest_first.merged(longest_first.fold, longest_first.subject)


class Classes(Task):
    """Two classes, as (negative, positive), or more."""

    headline = "auc"

    def __init__(self, labels: tuple[Any, ...]) -> None:
        self.labels = labels
        self._numbers = {label: number for number, label in enumerate(labels)}

    def numbered(self, labels: Any) -> Ints:
        """Each label's place among the classes; -1 for any other."""
        codes, distinct = pd.factorize(np.ravel(labels), use_na_sentinel=False)
        return np.array([self._numbers.get(label, -1) for label in distinct.tolist()], np.int64)[codes]

    def truth(self, study: Study, rows: Ints) -> Floats:
        return self.numbered(study.y[rows])[:, None].astype(float)

    def respond(self, model: Any, X: Any, *, calls: bool) -> tuple[Floats, Ints]:
        method, known = response_method(model), list(model.classes_)
        if method == "predict":
            call = self.numbered(model.predict(X))
            return np.eye(len(known))[call][:, len(known) == 2 :], call
        response = np.asarray(getattr(model, method)(X), float).reshape(len(X), -1)
        call = np.zeros(len(X), np.int64)
        if calls:
            follows_response = getattr(type(model), "predict", None) is Classifier.predict  # and so need not be run
            call = self.numbered(model.classes_for(response) if follows_response else model.predict(X))
        if len(known) == 2:
            return orient(response, method, known, self.labels[1])[:, None], call
        return response[:, [known.index(label) for label in self.labels]], call

    def statistic(self, predictions: Predictions) -> tuple[float, bool]:
        return ranking.share_in_order(ranking.auc_pairs, predictions)

    def pull(self, repeat: Predictions) -> Floats:
        return ranking.auc_ranking(repeat)[1]

    def _class_sizes(self, predictions: Predictions) -> list[float]:
        return [predictions.count_subjects(predictions.truth[:, 0] == k) for k in range(len(self.labels))]

    def headline_figure(self, predictions: Predictions, widening: Widening) -> Figure:
        rarest = min(self._class_sizes(predictions))
        if widening is HELD_OUT and len(self.labels) == 2 and rarest:
            auc = auc_estimate(predictions.truth[:, 0] == 1, predictions.score[:, 0], predictions.subject)
            return auc.estimate, auc.low, auc.high
        estimate, _ = self.statistic(predictions)
        return ranking.ranking_figure(estimate, ranking.auc_ranking, predictions, round(rarest), widening)

    def other_figures(self, predictions: Predictions, widening: Widening) -> dict[str, Figure]:
        sizes, n_classes, subjects = self._class_sizes(predictions), len(self.labels), predictions.count_subjects
        counted_on = {"accuracy": subjects(predictions.truth[:, 0] >= 0)}
        if n_classes == 2:
            counted_on |= {"specificity": sizes[0], "sensitivity": sizes[1]}
            counted_on |= {"npv": subjects(predictions.call == 0), "ppv": subjects(predictions.call == 1)}
        precision = ranking.mean_precision(predictions, pooled=self.statistic(predictions)[1])
        cases = counted_on.get("sensitivity", min(sizes))
        figures = {"average_precision": metrics.share_figure(precision, 0, cases, widening)}
        summed = metrics.summed_figures(
            metrics.confusion_statistics,
            lambda part: np.eye(n_classes**2)[part.truth[:, 0].astype(np.int64) * n_classes + part.call],
            predictions,
        )
        for name, (estimate, variance) in summed.items():
            if name == "mcc":  # runs from -1 to 1
                _, low, high = metrics.share_figure((estimate + 1) / 2, variance / 4, min(sizes), widening)
                figures[name] = (estimate, 2 * low - 1, 2 * high - 1) if min(sizes) else metrics.NO_FIGURE
            else:
                variance = 0 if widening is HELD_OUT and name in counted_on else variance
                figures[name] = metrics.share_figure(estimate, variance, counted_on.get(name, min(sizes)), widening)
        return figures

    def by_subject(self, predictions: Predictions) -> Predictions:
        return predictions.merged(predictions.fold, predictions.subject, predictions.truth[:, 0])

    def columns(self, predictions: Predictions) -> dict[str, Values]:
        score, predicted = predictions.score, pd.Series(self.labels).to_numpy()[predictions.call]
        if score.shape[1] == 1:
            return {"score": score[:, 0], "predicted": predicted}
        each = {f"score_{label}": column for label, column in zip(self.labels, score.T, strict=True)}
        return {"score": score[np.arange(len(score)), predictions.call], "predicted": predicted, **each}


class Zones(Classes):
    """A score cut into a low, a middle and a high zone. The truth's second column is the reference score."""

    headline = "r"

    def truth(self, study: Study, rows: Ints) -> Floats:
        zone = self.numbered(study.y[rows])
        reference = study.samples[study.outcome_columns[0]].to_numpy(float)[rows] if study.outcome_columns else zone
        return np.column_stack([zone, reference]).astype(float)

    def respond(self, model: Any, X: Any, *, calls: bool) -> tuple[Floats, Ints]:
        return np.asarray(model.score_samples(X), float)[:, None], self.numbered(model.predict(X))

    statistic, pull, headline_figure = Task.statistic, Task.pull, Task.headline_figure

    def other_figures(self, predictions: Predictions, widening: Widening) -> dict[str, Figure]:
        def outcomes(part: Predictions) -> Floats:
            distance = np.abs(part.truth[:, 0] - part.call)
            return np.column_stack([distance == 0, distance == 2, distance == 1, part.call == 1, np.ones(len(part))])

        names = ("accuracy", "major_errors", "minor_errors", "unclassified")
        shares = metrics.summed_figures(
            lambda sums: dict(zip(names, sums.T[:4] / sums[:, 4], strict=True)), outcomes, predictions
        )
        subjects = len(np.unique(predictions.subject))
        return {
            name: metrics.share_figure(
                estimate, variance, subjects, widening if name == "accuracy" else widening.for_errors
            )
            for name, (estimate, variance) in shares.items()
        }


def choose_task(model: Any, study: Study) -> Task:
    """The task of a fitted model on this study; raises if they do not go together."""
    last = list(fitted_steps(model))[-1]
    if not study.classes:
        require_made_for(model, study)
        return Survival() if study.y.ndim == 2 else Task()
    if not hasattr(model, "classes_"):
        msg = f"The target holds the classes {listed(study.classes)}, but {type(last).__name__} is not a classifier."
        raise ValueError(msg)
    return (
        Zones(tuple(last.labels_))
        if hasattr(last, "thresholds_") and hasattr(last, "labels_")
        else Classes(study.classes)
    )


def require_made_for(model: Any, study: Study) -> None:
    """Refuse a model of another kind for a continuous or a survival outcome."""
    made_for = get_tags(model).estimator_type if hasattr(model, "__sklearn_tags__") else None
    if made_for == "classifier" or hasattr(model, "classes_"):
        msg = (
            f"{type(model).__name__} is a classifier, but the outcome is not classes. If the target's numbers stand "
            "for classes, give the Dataset a positive= label, or make the column text or categorical."
        )
        raise ValueError(msg)
    if study.labelled.any() and made_for == ("regressor" if study.y.ndim == 2 else "survival"):
        msg = (
            f"{type(model).__name__} does not predict this kind of outcome. Censored times need the roles duration "
            "and event, no target, and a model such as ZeroSumCoxCV; a plain number needs a regressor."
        )
        raise ValueError(msg)
