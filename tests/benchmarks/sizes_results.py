"""The analyses of a result, and study design, beside scikit-learn, pandas, NumPy or MatchIt.

Where a model is refitted, both sides fit the same one, which is the cheapest that reads every feature.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit
from sklearn import calibration, metrics, model_selection
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from study_compare import Centroids
from sweep import BY_SAMPLES, Call, R

import omicsig
from omicsig import Dataset, validation
from omicsig.differential import DifferentialSelector

FOLDS = model_selection.StratifiedKFold(3, shuffle=True, random_state=0)
ROLES = {"target": "y", "batch": "batch", "covariates": ["age"]}
MODELS = {"all": Centroids(), "half": Centroids((0, None, 2))}
LIMITS, N_RUNS = [5, 20], 4


def scored(study, **options):
    """A logistic model of the 20 markers, cross-validated."""
    data = Dataset(study.frame.iloc[:, :20] - study.X[:, :20].mean(axis=0), study.samples, target="y")
    return omicsig.evaluate(LogisticRegression(), data, **{"cv": 5} | options)


def selected(study):
    model = make_pipeline(DifferentialSelector(k=20), LogisticRegression(solver="newton-cholesky"))
    return omicsig.evaluate(model, study.data(**ROLES), cv=3)


def centroids(study):
    return omicsig.evaluate(Centroids(), study.data(), cv=FOLDS)


def on(prepare, call):
    """A contender that times `call` on what `prepare` makes of the study."""

    def contender(study):
        given = prepare(study)
        return lambda: call(given)

    return contender


def whole(study):
    return study


def outcomes(study):
    return study.y, scored(study).scores["score"].to_numpy()


def audit_with_gaps(study):
    """The model reads one complete column, so that the time is that of the checks."""
    data = study.data(**ROLES).with_clinical(["score"])
    result = omicsig.evaluate(Centroids((-1, None, 1)), data, cv=2)
    return lambda: len(omicsig.audit(result, refit=False).alarms)


def report(study):
    result = selected(study)
    return lambda: f"{omicsig.write_report(result, study.folder / 'report.html').stat().st_size / 1e6:.2f} MB"


def compare_by_hand(study):
    figures = []
    for model in MODELS.values():
        figures.append(model_selection.cross_val_score(model, study.X, study.y, cv=FOLDS, scoring="roc_auc").mean())
        model.fit(study.X, study.y)
    return max(figures)


def sizes_by_hand(study):
    model, options = make_pipeline(SelectKBest(), Centroids()), {"cv": FOLDS, "scoring": "roc_auc"}
    search = model_selection.GridSearchCV(model, {"selectkbest__k": LIMITS}, **options).fit(study.X, study.y)
    return search.cv_results_["mean_test_score"][-1]


def learning_by_hand(study):
    options = {"train_sizes": [0.25, 0.5, 0.75, 1.0], "cv": FOLDS, "scoring": "roc_auc", "shuffle": True}
    return model_selection.learning_curve(Centroids(), study.X, study.y, random_state=0, **options)[2][1].mean()


def stability(result):
    vars(result).pop("selection", None)  # which a result keeps
    return validation.stability(result).index


def stability_by_hand(result):
    weights = pd.concat([fold.panel for fold in result.folds], axis=1)
    (_, n_features), n_folds = result.data.X.shape, len(result.folds)
    table = pd.DataFrame({"frequency": weights.notna().mean(axis=1), "mean_weight": weights.mean(axis=1)})
    table["same_sign"] = (weights.mul(table["mean_weight"], axis=0) > 0).sum(axis=1) / weights.count(axis=1)
    frequency = table.sort_values("frequency")["frequency"]
    share = frequency.sum() / n_features
    return 1 - n_folds / (n_folds - 1) * (frequency @ (1 - frequency)) / n_features / (share * (1 - share))


def calibration_by_hand(given):
    y, odds = given
    calibration.calibration_curve(y, expit(odds), n_bins=10, strategy="quantile")
    metrics.brier_score_loss(y, expit(odds))
    brentq(lambda shift: expit(odds + shift).mean() - y.mean(), -20, 20)
    return LogisticRegression(C=np.inf).fit(odds[:, None], y).coef_[0, 0]


def benefit_by_hand(given):
    y, odds = given
    cuts, weight = np.arange(1, 100) / 100, np.where(y, 0.1 / y.sum(), 0.9 / (1 - y).sum())
    risk = expit(odds + brentq(lambda shift: weight @ expit(odds + shift) - 0.1, -20, 20))
    found, false = (risk >= cuts[:, None]).dot(np.column_stack([weight * y, weight * (1 - y)])).T
    return pd.DataFrame({"risk": found - false * cuts / (1 - cuts)}, cuts).at[0.2, "risk"]


def subgroups_by_hand(study):
    table = study.samples.assign(score=scored(study).scores["score"])

    def figures(rows):
        recalls = metrics.recall_score(rows["y"], rows["score"] > 0, average=None)
        return pd.Series([metrics.roc_auc_score(rows["y"], rows["score"]), *recalls])

    return lambda: table.groupby("batch")[["y", "score"]].apply(figures).iloc[0, 0]


def older_cases(study):
    """Two in five are cases, and they are five years older."""
    is_case = (study.y == 1) & (np.arange(len(study.y)) % 5 > 0)
    samples = study.samples.assign(y=is_case, age=study.samples["age"] + 5 * is_case + study.samples["level"] % 1)
    return Dataset(study.frame.iloc[:, :1], samples, target="y")


def matched(data):
    """The figure is what is left of the gap in age, in years."""
    after = validation.match_controls(data, ["age", "batch"]).balance["after"]
    return after.at["age", "cases"] - after.at["age", "controls"]


MATCHIT = R(
    "MatchIt",
    "with(match.data(matchit(y ~ age, samples, distance = samples$age, exact = ~batch, caliper = 0.2)), "
    "mean(age[y == 1]) - mean(age[y == 0]))",
    "samples$y <- samples$y * ((seq_len(n) - 1) %% 5 > 0); samples$age <- with(samples, age + 5 * y + level %% 1)",
)


def balance_by_hand(study):
    sides = pd.get_dummies(study.samples[["age", "batch"]], dtype=float).groupby(study.y)
    return (sides.mean().diff().iloc[1] / np.sqrt(sides.var().mean()))["age"]


def split(data):
    cohorts = validation.split_cohorts(data)
    return [len(part) for part in (cohorts.training, cohorts.evaluation, cohorts.validation)][-1]


def split_by_hand(study):
    options = {"test_size": 0.3, "stratify": study.y}
    X, held_out, samples, _ = model_selection.train_test_split(study.frame, study.samples, **options)
    model_selection.train_test_split(X, samples, test_size=3 / 7, stratify=samples["y"])
    return len(held_out)


def control(function):
    def contender(study):
        cohorts = study.data(), Dataset(study.frame_new, study.samples_new, target="y")
        return lambda: function(Centroids(), *cohorts, n_runs=N_RUNS).observed

    return contender


def control_by_hand(draw):
    def call(study):
        rng = np.random.default_rng(0)
        fits = [Centroids().fit(study.X, study.y), *(Centroids().fit(*draw(study, rng)) for _ in range(N_RUNS))]
        figures = [metrics.roc_auc_score(study.y_new, fit.decision_function(study.X_new)) for fit in fits]
        return figures[0]

    return {"scikit-learn": on(whole, call)}


def redraw(study, rng):
    rows = model_selection.train_test_split(np.arange(len(study.y)), train_size=0.7, stratify=study.y)[0]
    return study.X[rows], study.y[rows]


def locked(data):
    model = make_pipeline(DifferentialSelector(k=20), Centroids())
    return validation.locked_panel_leave_one_out(model, data).estimate


def locked_by_hand(study):
    panel, options = SelectKBest(k=20).fit_transform(study.X, study.y), {"cv": model_selection.LeaveOneOut()}
    scores = model_selection.cross_val_predict(Centroids(), panel, study.y, method="decision_function", **options)
    return metrics.roc_auc_score(study.y, scores)


def threshold(model):
    return on(whole, lambda study: model.fit(study.X, study.y).predict(study.X_new)[study.y_new == 1].mean())


def specificity_at_target(y, called):
    return np.mean(called[y == 0] == 0) if np.mean(called[y == 1]) >= 0.9 else -1


def data_of(study):
    return study.data()


CALLS = [
    Call("`audit`", on(selected, lambda result: len(omicsig.audit(result, refit=False).alarms))),
    Call("`audit`, with missing values", audit_with_gaps, table="gaps"),
    Call("`write_report`", report),
    Call(
        "`compare`",
        on(data_of, lambda data: omicsig.compare(MODELS, data, cv=FOLDS).table["estimate"].max()),
        {"scikit-learn": on(whole, compare_by_hand)},
    ),
    Call(
        "`panel_size_curve`",
        on(centroids, lambda result: validation.panel_size_curve(result, LIMITS).table.at[20, "estimate"]),
        {"scikit-learn": on(whole, sizes_by_hand)},
    ),
    Call(
        "`learning_curve`",
        on(centroids, lambda result: validation.learning_curve(result, [0.25, 0.5, 0.75]).table.at[0.5, "estimate"]),
        {"scikit-learn": on(whole, learning_by_hand)},
    ),
    Call("`stability`", on(selected, stability), {"pandas": on(selected, stability_by_hand)}),
    Call(
        "`calibration`",
        on(scored, lambda result: validation.calibration(result).slope),
        {"scikit-learn": on(outcomes, calibration_by_hand)},
        **BY_SAMPLES,
    ),
    Call(
        "`net_benefit`",
        on(scored, lambda result: validation.net_benefit(result, 0.1).at[0.2, "risk"]),
        {"NumPy": on(outcomes, benefit_by_hand)},
        **BY_SAMPLES,
    ),
    Call(
        "`predictive_values`",
        on(scored, lambda result: validation.predictive_values(result, 0.1).at[0.1, "ppv"]),
        **BY_SAMPLES,
    ),
    Call(
        "`ThresholdClassifier`",
        threshold(validation.ThresholdClassifier(Centroids(), sensitivity=0.9, cv=3)),
        {
            "scikit-learn": threshold(
                model_selection.TunedThresholdClassifierCV(
                    Centroids(), scoring=metrics.make_scorer(specificity_at_target), cv=3
                )
            )
        },
    ),
    Call(
        "`subgroup_metrics`",
        on(scored, lambda result: validation.subgroup_metrics(result, "batch").at["A", "auc"]),
        {"scikit-learn": subgroups_by_hand},
        **BY_SAMPLES,
    ),
    Call("`match_controls`", on(older_cases, matched), {"MatchIt": MATCHIT}, **BY_SAMPLES),
    Call(
        "`balance_table`",
        on(data_of, lambda data: validation.balance_table(data, ["age", "batch"]).at["age", "smd"]),
        {"pandas": on(whole, balance_by_hand)},
        **BY_SAMPLES,
    ),
    Call("`split_cohorts`", on(data_of, split), {"scikit-learn": on(whole, split_by_hand)}),
    Call(
        "`shuffled_labels`",
        control(validation.shuffled_labels),
        control_by_hand(lambda study, rng: (study.X, rng.permutation(study.y))),
    ),
    Call("`redrawn_training`", control(validation.redrawn_training), control_by_hand(redraw)),
    Call("`locked_panel_leave_one_out`", on(data_of, locked), {"scikit-learn": on(whole, locked_by_hand)}),
]
